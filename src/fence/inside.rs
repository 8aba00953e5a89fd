//! `longleash fence`: the first process in a fence. It proves that the fence holds, opens the ports that lead out, and
//! becomes the program.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::platform::fence::{InnerEnd, LOWEST_PORT, can_signal};
use crate::platform::{self, ProcessIdentity};

/// A login shell sets `PATH` anew, and the user's own profile, which would add to it again, is hidden.
const PROFILE: &str = "export PATH=\"$LONGLEASH_PATH\"\n";
const JAVA_OPTIONS: &str = "JAVA_TOOL_OPTIONS";

/// This comes through a socket, as the environment holds secrets. Nor may any of it steer bubblewrap, as `LD_PRELOAD` would.
#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub probe: Probe,
    /// With none, the fence is only tried.
    pub program: Option<Program>,
    pub ways_out: Option<WaysOut>,
    /// The home folder, if it is an empty one of the fence's own.
    pub empty_home: Option<PathBuf>,
}

/// Things outside, none of which may be within reach.
#[derive(Serialize, Deserialize)]
pub struct Probe {
    pub file: PathBuf,
    pub service: SocketAddr,
    pub process: Option<ProcessIdentity>,
}

#[derive(Serialize, Deserialize)]
pub struct Program {
    pub name: OsString,
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    pub cwd: OsString,
}

#[derive(Serialize, Deserialize)]
pub enum WaysOut {
    /// The fence has a loopback of its own, on which to listen at these ports and at one for the proxy.
    Inside { ports: Vec<u16> },
    /// The fence shares the computer's loopback, where the proxy listens already.
    Outside { proxy: u16 },
}

/// The answer that goes back through the channel. An error says what is wrong with the fence.
pub type Answer = Result<(), String>;

pub fn run(channel: i32) -> Result<()> {
    let mut channel = InnerEnd::inherited(channel).context("Only Longleash itself runs this")?;
    let Orders { probe, program, ways_out, empty_home } = serde_json::from_slice(&channel.read()?)?;
    let mut listeners = Vec::new();
    let proxy = probe.run().and_then(|()| ways_out.map(|ways| ways.open(&mut listeners)).transpose());
    let answer: Answer = proxy.as_ref().map(drop).map_err(|error| format!("{error:#}"));
    channel.answer(&serde_json::to_vec(&answer)?, listeners)?;
    let (proxy, Some(Program { name, args, env, cwd })) = (proxy?, program) else { return Ok(()) };

    let mut command = Command::new(&name);
    if let Some((home, (_, path))) = empty_home.zip(env.iter().find(|(name, _)| name == "PATH")) {
        let _ = fs::File::create_new(home.join(".profile")).and_then(|mut file| file.write_all(PROFILE.as_bytes()));
        command.env("LONGLEASH_PATH", path);
    }
    command.args(args).current_dir(cwd).envs(env);
    proxy.into_iter().for_each(|port| point_at_proxy(&mut command, port));
    Err(platform::replace_process(&mut command)).with_context(|| format!("Can't run {} in the fence", name.display()))
}

fn point_at_proxy(command: &mut Command, port: u16) {
    let names = "http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY YARN_HTTP_PROXY YARN_HTTPS_PROXY";
    command
        .envs(names.split(' ').map(|name| (name, format!("http://127.0.0.1:{port}"))))
        .env("NODE_USE_ENV_PROXY", "1");
    // Java reads none of those. The last property makes Maven follow the others.
    let given = command.get_envs().find(|(name, _)| *name == JAVA_OPTIONS).and_then(|(_, value)| value);
    let mut options = given.unwrap_or_default().to_owned();
    for scheme in ["http", "https"] {
        options.push(format!(" -D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}"));
    }
    options.push(" -Daether.connector.http.useSystemProperties=true");
    command.env(JAVA_OPTIONS, options);
}

impl Probe {
    fn run(&self) -> Result<()> {
        ensure!(fs::read(&self.file).is_err(), "a program inside it can read Longleash's own files");
        ensure!(fs::File::create(&self.file).is_err(), "a program inside it can write to Longleash's own folder");
        let connecting = TcpStream::connect_timeout(&self.service, Duration::from_secs(1));
        ensure!(connecting.is_err(), "a program inside it can reach this computer's services");
        ensure!(!self.process.is_some_and(can_signal), "a program inside it can reach other processes");
        Ok(())
    }
}

impl WaysOut {
    /// Returns the proxy's port.
    fn open(self, listeners: &mut Vec<TcpListener>) -> Result<u16> {
        let ports = match self {
            Self::Outside { proxy } => return Ok(proxy),
            Self::Inside { ports } => ports,
        };
        for port in ports {
            ensure!(port >= LOWEST_PORT, "port {port} is below {LOWEST_PORT}, so it can't be opened inside it");
            let listening = TcpListener::bind((Ipv4Addr::LOCALHOST, port));
            listeners.push(listening.with_context(|| format!("port {port} can't be opened inside it"))?);
            // Some computers have no IPv6.
            listeners.extend(TcpListener::bind((Ipv6Addr::LOCALHOST, port)));
        }
        let proxy = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = proxy.local_addr()?.port();
        listeners.push(proxy);
        Ok(port)
    }
}
