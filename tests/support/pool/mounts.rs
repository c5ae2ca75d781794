//! Slow mounts, tmpfs mounts and disk images in a pool's directory, and their failures.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use super::{Frozen, Pool, freeze};
use crate::support::{BINARY, Run, wait_until};

const IMAGE_BYTES: u64 = 320 << 20;

/// The milliseconds that a slow mount adds to each kind of call.
#[derive(Clone, Copy, Default)]
pub struct Delays {
    pub fsync: u32,
    pub open: u32,
    pub write: u32,
    pub close: u32,
}

/// A disk on which only fsync is slow.
pub const SLOW_DISK: Delays = Delays {
    fsync: 25,
    open: 0,
    write: 0,
    close: 0,
};

/// A shared filesystem on which fsync and open are slow.
pub const SLOW_HOME: Delays = Delays {
    fsync: 25,
    open: 10,
    write: 0,
    close: 0,
};

/// A mount that behaves like real NFS, where a job log event waits in close, and an open can be
/// served from the client's cache.
pub const SLOW_CLOSES: Delays = Delays {
    fsync: 0,
    open: 0,
    write: 0,
    close: 18,
};

/// A filesystem that a test has mounted.
pub(super) struct Mount {
    point: PathBuf,
    /// The slowfs process that serves a slow mount.
    server: Option<Child>,
}

impl Mount {
    pub(super) fn unmount(&mut self) {
        let _ = Command::new("umount")
            .arg("--lazy")
            .arg(&self.point)
            .status();
        if let Some(server) = &mut self.server {
            let _ = server.kill();
            let _ = server.wait();
        }
    }
}

impl Pool {
    /// Mounts `examples/slowfs` at `name`. Its files are kept in the directory `NAME.backing`.
    pub fn with_slow_mount(mut self, name: &str, delays: Delays) -> Self {
        let backing = self.public_dir(&format!("{name}.backing"));
        let point = self.public_dir(name);
        let milliseconds = [delays.fsync, delays.open, delays.write, delays.close];
        let server = Command::new(Path::new(BINARY).with_file_name("examples/slowfs"))
            .args([&backing, &point])
            .args(milliseconds.map(|delay| delay.to_string()))
            .spawn()
            .unwrap();
        self.mounts.push(Mount {
            point: self.path(name),
            server: Some(server),
        });

        wait_until("the mount", || {
            let mounts = fs::read_to_string("/proc/self/mounts").unwrap();
            mounts.contains(&format!(" {point} "))
        });
        self
    }

    /// Mounts a filesystem at `name` on which only open is slow.
    pub fn with_slow_opens(self, name: &str, milliseconds: u32) -> Self {
        let delays = Delays {
            open: milliseconds,
            ..Delays::default()
        };
        self.with_slow_mount(name, delays)
    }

    /// Mounts a tmpfs at `name`. `size` is written as for `mount`, such as `8m`.
    pub fn with_tmpfs(mut self, name: &str, size: &str) -> Self {
        let point = self.public_dir(name);
        Command::new("mount")
            .args([
                "-t",
                "tmpfs",
                "-o",
                &format!("size={size}"),
                "tmpfs",
                &point,
            ])
            .run()
            .exits(0);
        self.mounts.push(Mount {
            point: self.path(name),
            server: None,
        });
        self
    }

    /// Makes a real filesystem in an image file, and mounts it at `name`.
    pub fn with_disk_image(mut self, name: &str, fs_type: &str, mount_options: &str) -> Self {
        let image = self.image_path(name);
        fs::File::create(&image)
            .unwrap()
            .set_len(IMAGE_BYTES)
            .unwrap();
        Command::new(format!("mkfs.{fs_type}"))
            .arg("-q")
            .arg(&image)
            .run()
            .exits(0);

        self.public_dir(name);
        self.mount_image(name, mount_options);
        // The root of the new filesystem needs the permissions too.
        self.public_dir(name);
        self.mounts.push(Mount {
            point: self.path(name),
            server: None,
        });
        self
    }

    /// Makes every call on a slow mount hang, until the result is dropped.
    pub fn hang(&self, name: &str) -> Frozen {
        let server = self.mount_at(name).unwrap().server.as_ref().unwrap();
        freeze(server.id().cast_signed())
    }

    /// Simulates a power cut: discards all that these disk images have not written yet, and starts
    /// the pool again.
    pub fn cut_the_power(&self, names: &[&str]) {
        for name in names {
            self.shut_down_image(name);
        }
        self.stop();
        for name in names {
            self.remount_image(name);
        }
        self.restart();
    }

    /// Makes the filesystem in a disk image stop at once, without writing anything more.
    fn shut_down_image(&self, name: &str) {
        // On any other directory the shutdown would hit the host's own filesystem.
        assert!(self.image_path(name).exists());
        assert!(self.mount_at(name).is_some());
        let source = Command::new("findmnt")
            .args(["-no", "SOURCE", "--mountpoint"])
            .arg(self.path(name))
            .run()
            .exits(0);
        assert!(source.stdout.starts_with("/dev/loop"));

        Command::new("xfs_io")
            .args(["-x", "-c", "shutdown"])
            .arg(self.path(name))
            .run()
            .exits(0);
    }

    fn remount_image(&self, name: &str) {
        wait_until("the disk to be free", || {
            Command::new("umount")
                .arg(self.path(name))
                .run()
                .succeeded()
        });

        // Another test's mount namespace may still hold the device, and a new mount would then
        // share the dead filesystem.
        let mut list_devices = Command::new("losetup");
        list_devices.arg("--associated").arg(self.image_path(name));
        wait_until("the loop device to be free", || {
            list_devices.run().stdout.is_empty()
        });

        self.mount_image(name, "rw");
    }

    fn mount_image(&self, name: &str, options: &str) {
        Command::new("mount")
            .args(["-o", &format!("loop,{options}")])
            .arg(self.image_path(name))
            .arg(self.path(name))
            .run()
            .exits(0);
    }

    fn image_path(&self, name: &str) -> PathBuf {
        self.path(&format!("{name}.image"))
    }

    fn mount_at(&self, name: &str) -> Option<&Mount> {
        let point = self.path(name);
        self.mounts.iter().find(|mount| mount.point == point)
    }
}
