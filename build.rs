fn main() {
    // The scaffolds are embedded, and the compiler alone does not notice a new file.
    println!("cargo::rerun-if-changed=scaffolds");
}
