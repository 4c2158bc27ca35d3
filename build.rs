use std::env;
use std::process::Command;

fn main() {
    // These folders are embedded, and the compiler alone does not notice a new file.
    println!("cargo::rerun-if-changed=src/hosts/pi/package");
    println!("cargo::rerun-if-changed=scaffolds");

    // Packed relocations take 2 MB less to load at each start. glibc reads them from 2.36 on.
    if env::var("HOST") == env::var("TARGET") && glibc_version() >= Some((2, 36)) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc_version() -> Option<(u32, u32)> {
    let answer = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let mut numbers = str::from_utf8(&answer).ok()?.strip_prefix("glibc ")?.trim().split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
