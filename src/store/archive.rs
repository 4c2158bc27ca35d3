//! A run in one file: a gzipped tar of a manifest, its journal, its private directory and its folder.
//!
//! An archive may come from anyone. It is unpacked aside and checked whole before it becomes a run.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use tar::{EntryType, Header};
use tempfile::TempDir;

use super::database::{self, Draft};
use super::journal::{Batch, add_records};
use super::location::{Location, is_run_id};
use super::lock::RunLock;
use super::moved::{belongings, is_the_stores_own};
use super::read::{calls, rows};
use super::{Run, delete, folder, repair};
use crate::model::Launch;
use crate::model::format::bytes;
use crate::project::{Project, layout, private};

const FORMAT: u32 = 1;
const MANIFEST: &str = "moonflow-run.json";
/// The two folders in an archive.
const PRIVATE: &str = "private";
const FOLDER: &str = "folder";

const MOST_BYTES: u64 = 16 << 30;
const MOST_FILES: u64 = 1_000_000;
/// For the manifest, and for a file's header with its name.
const MOST_BETWEEN_FILES: u64 = 64 << 10;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    format: u32,
    run_id: String,
    /// Of all that follows, so that an archive that is too large is refused at once.
    files: u64,
    bytes: u64,
}

/// Writes the run that `lock` holds. Links and other special files are left out.
pub fn write(lock: &RunLock, out: &Path) -> Result<()> {
    let scratch = scratch_in(&lock.location)?;
    let journal = scratch.path().join(database::FILE);
    database::copy(&lock.journal(), &journal)?;
    let mut files = vec![(PathBuf::from(database::FILE), journal)];
    let (private_dir, folder) = (lock.private_dir(), lock.location.folder(&lock.id));
    let own = belongings(&private_dir)?.into_iter();
    files.extend(own.map(|name| (Path::new(PRIVATE).join(&name), private_dir.join(name))));
    let shown = layout::files(&folder).into_iter();
    files.extend(shown.map(|it| (Path::new(FOLDER).join(&it.path), folder.join(it.path))));
    files.retain(|(_, path)| path.symlink_metadata().is_ok_and(|found| found.is_file()));

    let sizes = files.iter().map(|(_, path)| Ok(path.metadata()?.len()));
    let (run_id, bytes) = (lock.id.clone(), sizes.sum::<io::Result<u64>>()?);
    let manifest = Manifest { format: FORMAT, run_id, files: files.len() as u64, bytes };
    manifest.check_size()?;
    let manifest = serde_json::to_vec(&manifest)?;

    let draft = tempfile::NamedTempFile::new_in(out.parent().context("it is a directory")?)?;
    let mut tar = tar::Builder::new(GzEncoder::new(BufWriter::new(&draft), Compression::fast()));
    tar.append_data(&mut header(manifest.len() as u64, 0), MANIFEST, manifest.as_slice())?;
    for (name, path) in files {
        let file = File::open(path)?;
        let found = file.metadata()?;
        let mut header = header(found.len(), found.permissions().mode());
        tar.append_data(&mut header, name, file.take(found.len()))?;
    }
    tar.into_inner()?.finish()?.into_inner().map_err(io::IntoInnerError::into_error)?;
    draft.as_file().sync_all()?;
    draft.persist(out)?;
    Ok(())
}

fn header(size: u64, mode: u32) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(EntryType::Regular);
    header.set_size(size);
    header.set_mode(private_mode(mode));
    header
}

fn private_mode(mode: u32) -> u32 {
    private::FILE_MODE | (mode & 0o100)
}

fn scratch_in(location: &Location) -> Result<TempDir> {
    location.create_home()?;
    let owners_alone = fs::Permissions::from_mode(private::DIR_MODE);
    Ok(tempfile::Builder::new()
        .prefix(".archive")
        .permissions(owners_alone)
        .tempdir_in(&location.home)?)
}

impl Manifest {
    fn check_size(&self) -> Result<()> {
        ensure!(
            self.bytes <= MOST_BYTES && self.files <= MOST_FILES,
            "it holds {} in {} files, and the limits are {} and {MOST_FILES}",
            bytes(self.bytes),
            self.files,
            bytes(MOST_BYTES)
        );
        Ok(())
    }
}

/// An archive that is whole and well formed. Dropping it leaves nothing behind.
pub struct Unpacked {
    pub run: Run,
    pub facts: Vec<String>,
    location: Location,
    journal: Connection,
    dir: TempDir,
}

impl Unpacked {
    pub fn from(project: &Project, archive: File) -> Result<Self> {
        let location = Location::new(project, project.runs_dir());
        location.gather_runs()?;
        let dir = scratch_in(&location)?;
        let id = unpack(archive, dir.path())?;
        let journal = database::open(&dir.path().join(database::FILE))
            .context("its journal cannot be read")?;
        // A trigger or a view of somebody else's making must never run.
        ensure!(
            schema(&journal)? == schema(&Draft::journal(dir.path())?.connection)?,
            "its journal has other tables than a run's"
        );
        repair::check_journal(&journal)
            .and_then(|()| calls(&journal, "true", []))
            .context("its journal is damaged")?;
        let facts =
            rows(&journal, "SELECT fact FROM facts ORDER BY id", [], |row| Ok(row.get(0)?))?;
        Ok(Self { run: Run::read(&journal, &location, &id)?, facts, location, journal, dir })
    }

    /// Makes it one of the project's runs, with this launch from now on.
    pub fn install(self, launch: Launch) -> Result<()> {
        let lock = RunLock::take(self.location, &self.run.id)?;
        ensure!(!lock.journal().exists(), "run {} is here already", self.run.id);
        let batch = Batch { launch: Some(launch), ..Batch::default() };
        add_records(&self.journal, &batch, &mut Default::default())?;
        drop(self.journal);
        let (from, to) = (self.dir.path(), lock.private_dir());
        for entry in fs::read_dir(from.join(PRIVATE))? {
            let entry = entry?;
            fs::rename(entry.path(), to.join(entry.file_name()))?;
        }
        fs::rename(from.join(FOLDER), to.join(folder::SPARE))?;
        delete::note_announced(&to, self.run.attempt)?;
        database::copy(&from.join(database::FILE), &lock.journal())?;
        lock.folder().create()
    }
}

fn schema(journal: &Connection) -> Result<Vec<(String, Option<String>)>> {
    let sql = "SELECT name, sql FROM sqlite_schema ORDER BY name";
    rows(journal, sql, [], |row| Ok((row.get(0)?, row.get(1)?)))
}

/// Gives the run's id.
fn unpack(archive: File, dir: &Path) -> Result<String> {
    let allowance = Cell::new(MOST_BETWEEN_FILES);
    let mut tar =
        tar::Archive::new(Rationed { inner: GzDecoder::new(archive), allowance: &allowance });
    let mut entries = tar.entries()?;
    let first = entries.next().and_then(Result::ok);
    let first = first.filter(|entry| *entry.path_bytes() == *MANIFEST.as_bytes());
    let manifest = first.and_then(|entry| serde_json::from_reader::<_, Manifest>(entry).ok());
    let mut left = manifest.context("it is not a file that `moonflow export` wrote")?;
    ensure!(left.format == FORMAT, "a newer moonflow wrote it: upgrade moonflow");
    let is_plain = left.run_id.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    ensure!(is_run_id(&left.run_id) && is_plain, "{:?} is no run's id", left.run_id);
    left.check_size()?;
    let disk = nix::sys::statvfs::statvfs(dir)?;
    let room = u128::from(disk.blocks_available()) * u128::from(disk.fragment_size());
    ensure!(
        u128::from(left.bytes) * 2 < room,
        "it holds {}, and the disk has too little room",
        bytes(left.bytes)
    );
    for name in [PRIVATE, FOLDER] {
        private::create_dir(&dir.join(name))?;
    }
    for entry in entries {
        let mut entry = entry.context("it is cut short or damaged")?;
        let (name, size) = (entry.path()?.into_owned(), entry.size());
        ensure!(
            entry.header().entry_type() == EntryType::Regular,
            "{name:?} is not a regular file"
        );
        check_name(&name)?;
        ensure!(left.files > 0 && size <= left.bytes, "it holds more than it says");
        (left.files, left.bytes) = (left.files - 1, left.bytes - size);
        let path = dir.join(&name);
        ensure!(!path.exists(), "it holds {name:?} twice");
        let mut file = private::append(&path)?;
        file.set_permissions(fs::Permissions::from_mode(private_mode(entry.header().mode()?)))?;
        allowance.set(size + MOST_BETWEEN_FILES);
        let copied = io::copy(&mut entry, &mut file).context("it is cut short or damaged")?;
        ensure!(copied == size, "it is cut short");
    }
    ensure!(left.files == 0, "it is cut short");
    // The checksum comes last.
    io::copy(&mut tar.into_inner(), &mut io::sink()).context("it is cut short or damaged")?;
    Ok(left.run_id)
}

fn check_name(name: &Path) -> Result<()> {
    let is_plain = name.components().all(|part| matches!(part, Component::Normal(_)));
    let parts: Vec<_> = name.iter().map(|part| part.to_string_lossy().to_lowercase()).collect();
    let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
    let belongs = match parts[..] {
        [database::FILE] => true,
        [PRIVATE, top, ..] => !is_the_stores_own(top),
        // Git would obey the settings of a repository in there.
        [FOLDER, _, ..] => !parts.contains(&".git"),
        _ => false,
    };
    if !(is_plain && belongs) {
        bail!("{name:?} does not belong in it");
    }
    Ok(())
}

/// Keeps a header that claims a huge name from being read into memory.
struct Rationed<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("a header is too long"))?);
        Ok(count)
    }
}
