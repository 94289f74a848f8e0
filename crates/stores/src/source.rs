//! The bytes of a file, which may be compressed.

use std::fs::{File, Metadata};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

pub(crate) enum Source {
    /// Readers share the open file, so that all see the same one even if its agent replaces it.
    Plain { file: Arc<File>, position: u64 },
    /// A `.zst` file, which can only be read in order.
    Compressed(zstd::Decoder<'static, BufReader<File>>),
}

impl Source {
    pub fn open(path: &Path) -> io::Result<(Self, Metadata)> {
        let file = crate::file::open(path)?;
        let metadata = file.metadata()?;
        let source = match path.extension().is_some_and(|extension| extension == "zst" || extension == "zstd")
        {
            true => Self::Compressed(zstd::Decoder::new(file)?),
            false => Self::Plain { file: file.into(), position: 0 },
        };
        Ok((source, metadata))
    }

    /// Another reader of the same plain file.
    pub fn at(&self, position: u64) -> io::Result<Self> {
        match self {
            Self::Plain { file, .. } => Ok(Self::Plain { file: file.clone(), position }),
            Self::Compressed(_) => Err(io::ErrorKind::NotSeekable.into()),
        }
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain { file, position } => {
                #[cfg(unix)]
                let read = std::os::unix::fs::FileExt::read_at(&**file, buffer, *position)?;
                #[cfg(windows)]
                let read = std::os::windows::fs::FileExt::seek_read(&**file, buffer, *position)?;
                *position += read as u64;
                Ok(read)
            }
            Self::Compressed(decoder) => decoder.read(buffer),
        }
    }
}

impl Seek for Source {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Start(position) = to else { return Err(io::ErrorKind::Unsupported.into()) };
        *self = self.at(position)?;
        Ok(position)
    }
}
