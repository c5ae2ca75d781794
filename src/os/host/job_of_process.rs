//! The job or DAG that a process on the access point belongs to.

use super::process::Identity;

const MAX_ANCESTORS: usize = 20;

/// As in "DAG 12.0" or "job 13.4". Other users' processes tell this only to root.
pub fn job_of(process: Identity) -> Option<String> {
    let mut family =
        std::iter::successors(Some(process), |child| child.parent()).take(MAX_ANCESTORS);
    // The schedd puts the id into the environment of the jobs that it starts itself.
    family.find_map(|member| match member.name()?.as_str() {
        "condor_dagman" => Some(format!("DAG {}", member.variable("CONDOR_ID").ok()??)),
        "condor_shadow" => Some(format!(
            "job {}",
            member
                .arguments()
                .into_iter()
                .find(|word| is_job_id(word))?
        )),
        "condor_starter" => Some(format!(
            "job {}.{}",
            member.argument_after("-job-cluster")?,
            member.argument_after("-job-proc")?
        )),
        _ if member.parent()?.name()? == "condor_schedd" => {
            Some(format!("job {}", member.variable("CONDOR_ID").ok()??))
        }
        _ => None,
    })
}

fn is_job_id(word: &str) -> bool {
    word.split_once('.')
        .is_some_and(|(cluster, job)| cluster.parse::<u32>().is_ok() && job.parse::<u32>().is_ok())
}
