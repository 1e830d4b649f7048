//! Reaching the owner, and starting one when there is none.

use crate::folder::Folder;
use crate::protocol::{Request, Response, receive, send};
use crate::{Error, Result};
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(10);
/// After one client has waited in vain, the rest of the build does not.
const AVOIDANCE: Duration = Duration::from_secs(60);
/// An owner may be killed, or leave, just as we ask.
const ATTEMPTS: usize = 3;

#[derive(Default)]
pub(crate) struct Connection {
    stream: Option<BufReader<UnixStream>>,
    abandoned: bool,
}

impl Connection {
    pub fn is_abandoned(&self) -> bool {
        self.abandoned
    }

    pub fn ask(&mut self, folder: &Folder, owner: &[OsString], request: &Request) -> Result<Response> {
        let mut failure = Error::NoAnswer;
        for _ in 0..if self.abandoned { 0 } else { ATTEMPTS } {
            match self.exchange(folder, owner, request) {
                Ok(Response::Failed(message)) => return Err(Error::Owner(message)),
                Ok(response) => return Ok(response),
                Err(Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => {
                    _ = fs::write(folder.silence_marker(), "\n");
                    break;
                }
                Err(Error::Io(_)) => self.stream = None,
                Err(error) => {
                    failure = error;
                    break;
                }
            }
        }
        self.abandoned = true;
        Err(failure)
    }

    fn exchange(&mut self, folder: &Folder, owner: &[OsString], request: &Request) -> Result<Response> {
        let stream = match &mut self.stream {
            Some(stream) => stream,
            none => none.insert(BufReader::new(connect(folder, owner)?)),
        };
        send(stream.get_ref(), request)?;
        loop {
            match receive(&mut *stream)? {
                Response::Working => {}
                response => return Ok(response),
            }
        }
    }
}

fn connect(folder: &Folder, owner: &[OsString]) -> Result<UnixStream> {
    let stream = match UnixStream::connect(folder.socket()) {
        Ok(_) if recently_silent(folder) => return Err(Error::NoAnswer),
        Ok(stream) => stream,
        Err(_) => start_owner(folder, owner).map_err(|cause| match cause.kind() {
            ErrorKind::WouldBlock => Error::Io(cause),
            _ => Error::Folder { path: folder.directory.clone(), cause },
        })?,
    };
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    Ok(stream)
}

fn recently_silent(folder: &Folder) -> bool {
    let marked = fs::metadata(folder.silence_marker()).and_then(|marker| marker.modified());
    marked.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < AVOIDANCE))
}

/// We bind the socket and hand it over, so that clients queue on it at once and nobody polls for the owner.
fn start_owner(folder: &Folder, owner: &[OsString]) -> io::Result<UnixStream> {
    let lock = folder.start_lock()?;
    wait_for(&lock)?;
    if let Ok(stream) = UnixStream::connect(folder.socket()) {
        return Ok(stream);
    }
    _ = fs::remove_file(folder.socket());
    _ = fs::remove_file(folder.silence_marker());
    let listener = UnixListener::bind(folder.socket())?;
    let stream = UnixStream::connect(folder.socket())?;
    let mut command = Command::new(&owner[0]);
    command.args(&owner[1..]).arg(&folder.directory).current_dir("/");
    // The owner outlives this build and serves others: it gets none of its secrets, pipes or jobserver.
    command.env_clear().envs(std::env::vars_os().filter(|(name, _)| describes_network(name)));
    command.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).stderr(Stdio::null());
    // SAFETY: between fork and exec, `detach` only makes system calls.
    unsafe { command.pre_exec(detach) };
    let mut child =
        command.spawn().map_err(|cause| io::Error::other(format!("cannot start {:?}: {cause}", owner[0])))?;
    std::thread::Builder::new().spawn(move || child.wait())?;
    Ok(stream)
}

/// The remotes' libraries read these from the environment alone.
fn describes_network(name: &OsString) -> bool {
    const NAMES: &str = "http_proxy https_proxy all_proxy no_proxy ssl_cert_file ssl_cert_dir actions_cache_service_v2 github_server_url";
    NAMES.split(' ').any(|known| name.eq_ignore_ascii_case(known))
}

fn detach() -> io::Result<()> {
    rustix::process::setsid()?;
    // SAFETY: these calls only mark descriptors to be closed on exec.
    unsafe {
        if libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) != 0 {
            // Kernels before 5.11.
            for descriptor in 3..4096 {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
        }
    }
    Ok(())
}

pub(crate) fn wait_for(lock: &File) -> io::Result<()> {
    let start = Instant::now();
    loop {
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) if start.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(1)),
            result => return Ok(result?),
        }
    }
}
