//! How much host memory a command may take.
//!
//! Linux grants allocations that it cannot back, and kills the process when they are used, so the
//! size must be asked for beforehand.

use std::fs;
use std::path::Path;

/// The default budget is this fraction of what is available. The page cache needs the rest.
const DEFAULT_SHARE: usize = 4;
const LEAST_DEFAULT_BYTES: usize = 4 << 20;
/// For a system that does not say what it has.
const BLIND_DEFAULT_BYTES: usize = 1 << 30;

/// The files of one version of control groups.
struct Controller {
    /// Its name in `/proc/self/cgroup`.
    name: &'static str,
    mount: &'static str,
    limits: &'static [&'static str],
    usage: &'static str,
    /// The entries of `memory.stat` that count towards the usage, but give way when asked.
    caches: [&'static str; 2],
}

const CONTROLLERS: [Controller; 2] = [
    Controller {
        name: "",
        mount: "sys/fs/cgroup",
        limits: &["memory.max", "memory.high"],
        usage: "memory.current",
        caches: ["active_file", "inactive_file"],
    },
    Controller {
        name: "memory",
        mount: "sys/fs/cgroup/memory",
        limits: &["memory.limit_in_bytes"],
        usage: "memory.usage_in_bytes",
        caches: ["total_active_file", "total_inactive_file"],
    },
];

/// The memory that is free or reclaimable, within the limits of the process's control groups.
/// Unknown is `usize::MAX`.
pub fn available_bytes() -> usize {
    available_under(Path::new("/"))
}

/// The budget of a transpose that was given none.
pub fn default_budget_bytes() -> usize {
    match available_bytes() {
        usize::MAX => BLIND_DEFAULT_BYTES,
        bytes => (bytes / DEFAULT_SHARE).max(LEAST_DEFAULT_BYTES),
    }
}

fn available_under(root: &Path) -> usize {
    let system =
        entry(&read(root, "proc/meminfo"), "MemAvailable:").map(|kibibytes| kibibytes << 10);
    let groups = read(root, "proc/self/cgroup");
    let rooms = CONTROLLERS.iter().filter_map(|controller| controller.room_bytes(root, &groups));
    rooms.chain(system).min().and_then(|bytes| bytes.try_into().ok()).unwrap_or(usize::MAX)
}

impl Controller {
    /// The least room in the process's group and those above it. A batch system sets its limit on
    /// one of those, and a container sees its own group as the root.
    fn room_bytes(&self, root: &Path, groups: &str) -> Option<u64> {
        let group = groups.lines().find_map(|line| {
            let (names, path) = line.split_once(':')?.1.split_once(':')?;
            names.split(',').any(|name| name == self.name).then_some(path.trim_start_matches('/'))
        })?;
        let room = |group: &Path| {
            let directory = root.join(self.mount).join(group);
            let number = |name: &str| read(&directory, name).trim().parse::<u64>().ok();
            let limit = self.limits.iter().filter_map(|name| number(name)).min()?;
            let stat = read(&directory, "memory.stat");
            let cached = self.caches.iter().filter_map(|key| entry(&stat, key)).sum();
            Some(limit.saturating_sub(number(self.usage).unwrap_or(0).saturating_sub(cached)))
        };
        Path::new(group).ancestors().filter_map(room).min()
    }
}

fn read(directory: &Path, name: &str) -> String {
    fs::read_to_string(directory.join(name)).unwrap_or_default()
}

/// The number after `key`, in a text of one entry a line.
fn entry(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        (words.next()? == key).then(|| words.next()?.parse().ok())?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn available(files: &[(&str, &str)]) -> usize {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        available_under(root.path())
    }

    #[test]
    fn the_tightest_limit_counts_and_the_page_cache_does_not() {
        let meminfo = ("proc/meminfo", "MemFree: 1 kB\nMemAvailable:   100 kB\n");
        assert_eq!(available(&[]), usize::MAX);
        assert_eq!(available(&[meminfo]), 102_400);

        let version_2 = [
            meminfo,
            ("proc/self/cgroup", "0::/job/step\n"),
            ("sys/fs/cgroup/job/step/memory.max", "max\n"),
            ("sys/fs/cgroup/job/memory.max", "9000\n"),
            ("sys/fs/cgroup/job/memory.current", "8000\n"),
            ("sys/fs/cgroup/job/memory.stat", "anon 1000\ninactive_file 4000\nactive_file 3000\n"),
        ];
        assert_eq!(available(&version_2), 8000);

        let version_1_in_a_container = [
            meminfo,
            ("proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/1f\n0::/\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n"),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "500\n"),
        ];
        assert_eq!(available(&version_1_in_a_container), 4500);
    }
}
