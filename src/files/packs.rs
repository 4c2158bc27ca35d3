//! The bytes that a run keeps, by id. Each process adds to a pack of its own, so packs need no
//! lock, and runs can share them. An entry is a line, `id start length`, and then `length` bytes.
//! They follow the bytes of the entry `start`, if that is not `-`.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::project::is_missing;
use crate::project::private::{FILE_MODE, create_dir};

const PACK: &str = "pack-";
/// Begins the id of a file that is too large for a pack, and the name of its copy.
pub const LARGE: &str = "large-";
const LONGEST_HEADER: u64 = 200;

pub struct Packs {
    /// `None` keeps new entries in memory.
    dir: Option<PathBuf>,
    entries: HashMap<Arc<str>, Entry>,
    own: Option<OwnPack>,
}

struct Entry {
    start: Option<Arc<str>>,
    whole_length: usize,
    rest: Rest,
}

enum Rest {
    Packed { pack: Arc<File>, offset: u64, length: usize },
    InMemory(Vec<u8>),
}

struct OwnPack {
    file: Arc<File>,
    length: u64,
    synced: u64,
}

impl Packs {
    pub fn open(dir: &Path) -> Result<Self> {
        let mut packs = Self { dir: Some(dir.into()), entries: HashMap::new(), own: None };
        for name in file_names(dir)?.iter().filter(|name| name.starts_with(PACK)) {
            let path = dir.join(name);
            packs.index(&path).with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(packs)
    }

    pub fn keep_in_memory(&mut self) {
        self.dir = None;
    }

    pub fn length(&self, id: &str) -> Option<usize> {
        self.entries.get(id).map(|entry| entry.whole_length)
    }

    pub fn read(&self, id: &str) -> io::Result<Option<Vec<u8>>> {
        let Some(last) = self.entries.get(id) else { return Ok(None) };
        let mut bytes = vec![0; last.whole_length];
        let earlier = |entry: &&Entry| self.entries.get(entry.start.as_deref()?);
        for entry in std::iter::successors(Some(last), earlier) {
            let end = entry.whole_length;
            match &entry.rest {
                Rest::Packed { pack, offset, length } => {
                    pack.read_exact_at(&mut bytes[end - length..end], *offset)?;
                }
                Rest::InMemory(rest) => bytes[end - rest.len()..end].copy_from_slice(rest),
            }
        }
        Ok(Some(bytes))
    }

    /// `bytes` begin with those of `start`.
    pub fn add(&mut self, id: &str, start: Option<&str>, bytes: &[u8]) -> io::Result<()> {
        if self.entries.contains_key(id) {
            return Ok(());
        }
        let rest = &bytes[start.and_then(|start| self.length(start)).unwrap_or(0)..];
        let rest = match self.own_pack()? {
            Some(own) => {
                own.add(&format!("{id} {} {}\n", start.unwrap_or("-"), rest.len()), rest)?
            }
            None => Rest::InMemory(rest.into()),
        };
        let entry = Entry { start: start.map(Arc::from), whole_length: bytes.len(), rest };
        self.entries.insert(id.into(), entry);
        Ok(())
    }

    pub fn sync(&mut self) -> io::Result<()> {
        if let Some(own) = self.own.as_mut().filter(|own| own.synced < own.length) {
            own.file.sync_data()?;
            // After the data, whose sync has mostly written these too.
            if let (0, Some(dir)) = (own.synced, &self.dir) {
                dir.ancestors().take(2).try_for_each(|dir| File::open(dir)?.sync_all())?;
            }
            own.synced = own.length;
        }
        Ok(())
    }

    fn own_pack(&mut self) -> io::Result<Option<&mut OwnPack>> {
        if let (None, Some(dir)) = (&self.own, &self.dir) {
            create_dir(dir)?;
            // Packs are read in the order of their names, and an entry may start with an older one.
            let names = file_names(dir)?;
            let number = names.iter().filter(|name| name.starts_with(PACK)).count();
            let path = dir.join(format!("{PACK}{number:06}-{:08x}", fastrand::u32(..)));
            let file = File::options()
                .read(true)
                .write(true)
                .create_new(true)
                .mode(FILE_MODE)
                .open(path)?;
            self.own = Some(OwnPack { file: Arc::new(file), length: 0, synced: 0 });
        }
        Ok(self.own.as_mut())
    }

    /// Stops at an entry that a crash cut short.
    fn index(&mut self, path: &Path) -> io::Result<()> {
        let pack = Arc::new(File::open(path)?);
        let end = pack.metadata()?.len();
        let mut reader = BufReader::new(&*pack);
        let mut offset = 0;
        loop {
            let mut header = Vec::new();
            offset += reader.by_ref().take(LONGEST_HEADER).read_until(b'\n', &mut header)? as u64;
            let Some((id, start, length)) = parse_header(&header) else { return Ok(()) };
            if length as u64 > end.saturating_sub(offset) {
                return Ok(());
            }
            if let Some(before) = start.map_or(Some(0), |start| self.length(start)) {
                let rest = Rest::Packed { pack: Arc::clone(&pack), offset, length };
                let start = start.map(Arc::from);
                let entry = Entry { start, whole_length: before + length, rest };
                self.entries.entry(id.into()).or_insert(entry);
            }
            reader.seek_relative(length as i64)?;
            offset += length as u64;
        }
    }
}

impl OwnPack {
    fn add(&mut self, header: &str, bytes: &[u8]) -> io::Result<Rest> {
        let offset = self.length + header.len() as u64;
        self.file.write_all_at(header.as_bytes(), self.length)?;
        self.file.write_all_at(bytes, offset)?;
        self.length = offset + bytes.len() as u64;
        Ok(Rest::Packed { pack: Arc::clone(&self.file), offset, length: bytes.len() })
    }
}

fn parse_header(header: &[u8]) -> Option<(&str, Option<&str>, usize)> {
    let mut fields = str::from_utf8(header).ok()?.strip_suffix('\n')?.split(' ');
    let (id, start, length) = (fields.next()?, fields.next()?, fields.next()?);
    Some((id, (start != "-").then_some(start), length.parse().ok()?))
}

/// Gives another run all the contents that one has kept.
pub fn copy_contents(from_dir: &Path, to_dir: &Path) -> Result<()> {
    let is_content = |name: &String| name.starts_with(PACK) || name.starts_with(LARGE);
    for name in file_names(from_dir)?.into_iter().filter(is_content) {
        let (from, to) = (from_dir.join(&name), to_dir.join(&name));
        create_dir(to_dir)?;
        link_or_copy(&from, &to)?;
    }
    Ok(())
}

/// For a file that is never changed but by adding to it.
pub fn link_or_copy(from: &Path, to: &Path) -> Result<()> {
    if !to.exists() && fs::hard_link(from, to).is_err() {
        fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display()))?;
    }
    Ok(())
}

fn file_names(dir: &Path) -> io::Result<Vec<String>> {
    let entries = match fs::read_dir(dir) {
        Err(error) if is_missing(&error) => return Ok(Vec::new()),
        entries => entries?,
    };
    let name = |entry: fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
    let mut names = entries.map(|entry| entry.map(name)).collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}
