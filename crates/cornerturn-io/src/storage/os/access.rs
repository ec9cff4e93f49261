//! Giving a new file the owner, permissions and extended attributes of the one that it replaces.
//!
//! Not all of those can always be kept. Whatever is lost, nobody gains access: the new file starts
//! as its creator's alone, and each step grants only what the earlier file granted.

use std::ffi::OsStr;
use std::fs::{File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};

use xattr::FileExt;

/// Where Linux keeps a file's access control list (ACL).
const POSIX_ACL: &str = "system.posix_acl_access";
/// These vouch for the earlier contents, or grant privileges to them.
const TIED_TO_CONTENTS: [&str; 3] = ["security.capability", "security.evm", "security.ima"];
const SET_USER: u32 = 0o4000;
const SET_GROUP: u32 = 0o2000;

/// Makes a file that only its creator can open, whatever the directory's default ACL says.
pub(crate) fn make_private(options: &mut OpenOptions) {
    options.mode(0o600);
}

/// Gives a [private](make_private) `file` the access of `earlier`, and returns the names of what
/// it could not be given.
pub(crate) fn keep_access(file: &File, earlier: &File) -> io::Result<Vec<String>> {
    let (metadata, mut lost) = (earlier.metadata()?, Vec::new());
    let mut mode = metadata.mode() & 0o7777;
    _ = fchown(file, None, Some(metadata.gid()));
    let keeps_group = file.metadata()?.gid() == metadata.gid();
    if !keeps_group {
        // Users move between the group and the others, so both get only what both had.
        let common = (mode >> 3) & mode & 0o7;
        mode = (mode & !(SET_GROUP | 0o77)) | (common << 3) | common;
        lost.push("group".into());
    }

    // A file system without extended attributes fails to list them.
    let names = earlier.list_xattr().into_iter().flatten();
    let (acls, others): (Vec<_>, Vec<_>) = names.partition(|name| is_acl(name));
    let value_of = |name: &OsStr| earlier.get_xattr(name).ok().flatten();
    for name in others.iter().filter(|&name| !TIED_TO_CONTENTS.iter().any(|tied| name == tied)) {
        if value_of(name).is_none_or(|value| file.set_xattr(name, &value).is_err()) {
            lost.push(format!("attribute {}", name.display()));
        }
    }

    // The directory's default ACL is for new files, and may name users whom the earlier one denied.
    if file.get_xattr(POSIX_ACL).is_ok_and(|inherited| inherited.is_some()) {
        file.remove_xattr(POSIX_ACL)?;
    }
    for name in acls {
        let acl = match value_of(&name) {
            acl if keeps_group => acl,
            acl => acl.filter(|_| name == POSIX_ACL).and_then(for_another_group),
        };
        if acl.is_some_and(|acl| file.set_xattr(&name, &acl).is_ok()) {
            mode = (mode & !0o777) | (file.metadata()?.mode() & 0o777);
        } else {
            // An ACL may deny one user what the mode allows to all, so the mode cannot stand in.
            mode &= !0o77;
            lost.push("ACL".into());
        }
    }

    set_mode(file, mode & !(SET_USER | SET_GROUP))?;
    // Only root may give a file away. That clears the set-ID bits, so they come last.
    if fchown(file, Some(metadata.uid()), None).is_err() {
        mode &= !SET_USER;
    }
    set_mode(file, mode).map(|()| lost)
}

fn is_acl(name: &OsStr) -> bool {
    name == POSIX_ACL || name == "system.nfs4_acl"
}

/// The ACL with the rights of the file's group, and of others, cut to those that all groups and
/// others had. It is a version of four bytes, and then entries of a tag, rights and an ID.
fn for_another_group(mut acl: Vec<u8>) -> Option<Vec<u8>> {
    const OWNING_GROUP: u8 = 0x04;
    const OTHERS: u8 = 0x20;
    let (entries, _) = acl.get_mut(4..)?.as_chunks_mut::<8>();
    // The lower tags are for users. The higher ones are for named groups, the mask and others.
    let shared = entries.iter().filter(|[tag, ..]| *tag >= OWNING_GROUP);
    let common = shared.fold(0o7, |common, [_, _, rights, ..]| common & rights);
    for [tag, _, rights, ..] in entries {
        if [OWNING_GROUP, OTHERS].contains(tag) {
            *rights = common;
        }
    }
    Some(acl)
}

/// Setting even the same mode would rewrite the ACL on some file systems, and fail on others.
fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    if file.metadata()?.mode() & 0o7777 == mode {
        return Ok(());
    }
    file.set_permissions(Permissions::from_mode(mode))
}
