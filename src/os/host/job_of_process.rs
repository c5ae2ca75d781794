//! The job or DAG that a process on the access point belongs to.

use super::process::Identity;

const MAX_ANCESTORS: usize = 20;

/// Names the job or DAG that a process or one of its ancestors works for, as in "DAG 12.0" or "job
/// 13.4". For other users' processes this needs root.
pub fn job_of(process: Identity) -> Option<String> {
    std::iter::successors(Some(process), |child| child.parent())
        .take(MAX_ANCESTORS)
        .find_map(own_job_of)
}

/// Names the job or DAG that this very process was started for.
fn own_job_of(process: Identity) -> Option<String> {
    match process.name()?.as_str() {
        "condor_dagman" => Some(format!("DAG {}", id_in_environment(process)?)),
        "condor_shadow" => {
            let arguments = process.arguments();
            let id = arguments.iter().find(|word| is_job_id(word))?;
            Some(format!("job {id}"))
        }
        "condor_starter" => {
            let cluster = process.argument_after("-job-cluster")?;
            let proc = process.argument_after("-job-proc")?;
            Some(format!("job {cluster}.{proc}"))
        }
        _ => {
            if process.parent()?.name()? != "condor_schedd" {
                return None;
            }
            Some(format!("job {}", id_in_environment(process)?))
        }
    }
}

/// Reads the job id that the schedd puts into the environment of the jobs that it starts itself.
fn id_in_environment(process: Identity) -> Option<String> {
    process.environment_variable("CONDOR_ID").ok()?
}

fn is_job_id(word: &str) -> bool {
    let Some((cluster, proc)) = word.split_once('.') else {
        return false;
    };
    cluster.parse::<u32>().is_ok() && proc.parse::<u32>().is_ok()
}
