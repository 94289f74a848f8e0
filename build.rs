fn main() {
    // The plugin is embedded, and Cargo does not know that by itself.
    println!("cargo::rerun-if-changed=plugin");
}
