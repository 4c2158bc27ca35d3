fn main() {
    // These folders are embedded, and the compiler alone does not notice a new file.
    println!("cargo::rerun-if-changed=src/hosts/pi/package");
    println!("cargo::rerun-if-changed=scaffolds");
    // Relocating the program at each start takes over a millisecond and 4 MB.
    if std::env::var("TARGET").is_ok_and(|target| target == "x86_64-unknown-linux-gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
