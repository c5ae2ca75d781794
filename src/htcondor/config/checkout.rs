//! A directory that holds a host's config files, as a clone of a config repository does.

use std::path::{Component, Path, PathBuf};

/// The limit on links that lead to further links, as in the kernel.
const MAX_LINKS: usize = 40;

/// The root config file of HTCondor's packages.
pub const PACKAGED_ROOT: &str = "/etc/condor/condor_config";
/// The directory in which the packages expect a site's own files.
pub const PACKAGED_CONFIG_DIR: &str = "/etc/condor/config.d";
/// What is assumed of the packaged root file, for a checkout that leaves that file to the package.
/// The paths are those of Enterprise Linux.
pub const PACKAGED_VALUES: [(&str, &str); 9] = [
    ("RELEASE_DIR", "/usr"),
    ("LOCAL_DIR", "/var"),
    ("LOCAL_CONFIG_DIR", PACKAGED_CONFIG_DIR),
    ("LOCAL_CONFIG_FILE", "/etc/condor/condor_config.local"),
    ("REQUIRE_LOCAL_CONFIG_FILE", "false"),
    ("LOG", "$(LOCAL_DIR)/log/condor"),
    ("LOCK", "$(LOCAL_DIR)/lock/condor"),
    ("SPOOL", "$(LOCAL_DIR)/lib/condor/spool"),
    ("EXECUTE", "$(LOCAL_DIR)/lib/condor/execute"),
];

/// The directory that stands for `/` in every path that the config names.
#[derive(Clone, Debug)]
pub struct Checkout(pub PathBuf);

impl Checkout {
    /// Returns where the checkout has the file that would be installed at `path`.
    ///
    /// A link to an absolute path leads into the checkout again. A relative link is left to the
    /// kernel, since repositories use those to share a file between hosts.
    pub fn find(&self, path: &Path) -> PathBuf {
        let mut links_left = MAX_LINKS;
        self.follow(path, &mut links_left)
    }

    fn follow(&self, path: &Path, links_left: &mut usize) -> PathBuf {
        let mut found = self.0.clone();
        for component in path.components() {
            match component {
                Component::Normal(name) => found.push(name),
                Component::ParentDir if found != self.0 => {
                    found.pop();
                    continue;
                }
                _ => continue,
            }
            if let Ok(target) = found.read_link()
                && target.is_absolute()
                && *links_left > 0
            {
                *links_left -= 1;
                found = self.follow(&target, links_left);
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn no_path_of_a_config_leads_out_of_the_checkout() {
        let dir = tempfile::tempdir().unwrap();
        symlink("/opt/site", dir.path().join("etc")).unwrap();
        symlink("/loop", dir.path().join("loop")).unwrap();
        let checkout = Checkout(dir.path().to_owned());

        for (path, expected) in [
            ("/../../usr/a", "usr/a"),
            ("usr/./b/../a", "usr/a"),
            ("/etc/condor", "opt/site/condor"),
            ("/loop", "loop"),
        ] {
            assert_eq!(checkout.find(Path::new(path)), dir.path().join(expected));
        }
    }
}
