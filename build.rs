fn main() {
    // These folders are embedded, and the compiler alone does not notice a new file.
    println!("cargo::rerun-if-changed=src/hosts/pi/package");
    println!("cargo::rerun-if-changed=scaffolds");
}
