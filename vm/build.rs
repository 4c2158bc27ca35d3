//! Compiles the library's Lua to bytecode, so that starting a VM parses nothing.
#![allow(clippy::disallowed_methods, reason = "only the VM itself may do no I/O")]

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=lua");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let lua = mlua::Lua::new();
    let mut modules = Vec::new();
    find_modules(Path::new("lua"), "", &mut modules)?;
    modules.sort();

    let mut table = String::from("&[\n");
    for (name, path) in modules {
        let chunk = lua.load(fs::read(path)?).set_name(format!("={name}")).into_function()?;
        let compiled = out.join(format!("{name}.luac"));
        fs::write(&compiled, chunk.dump(false))?;
        writeln!(table, "({name:?}, include_bytes!({compiled:?})),")?;
    }
    Ok(fs::write(out.join("modules.rs"), table + "]")?)
}

fn find_modules(
    folder: &Path,
    prefix: &str,
    found: &mut Vec<(String, PathBuf)>,
) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = format!("{prefix}{}", path.file_stem().unwrap_or_default().display());
        if path.is_dir() {
            find_modules(&path, &format!("{name}."), found)?;
        } else if path.extension().is_some_and(|extension| extension == "lua") {
            found.push((name, path));
        }
    }
    Ok(())
}
