//! Starting a program inside a fence.

use std::ffi::OsStr;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, io};

use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::inside::{Answer, Orders, Probe, Program, WaysOut};
use super::{Access, Fence, proxy};
use crate::base::phrase::phrase;
use crate::base::refusal::Fault;
use crate::base::text::clip;
use crate::platform;
use crate::platform::fence::{HAS_NAMESPACES, OuterEnd, confining, explain_failure};
use crate::process::{Family, MARK};

const PROVE_WITHIN: Duration = Duration::from_secs(30);

/// One fence that has been built. Its ways out are served for as long as this is kept.
pub struct Enclosure {
    /// There is no answer if the fence's first process never ran.
    answer: oneshot::Receiver<Answer>,
    _serving: AbortOnDropHandle<io::Result<()>>,
}

/// [`Fence::enclose`] if there is a fence, and otherwise `program` as it is.
pub fn enclose_if(fence: Option<&Fence>, program: Command) -> Result<(Command, Option<Enclosure>), Fault> {
    let Some(fence) = fence else { return Ok((program, None)) };
    fence.enclose(&program).map(|(command, enclosure)| (command, Some(enclosure)))
}

/// For a command from [`enclose_if`] that has been spawned as `family`. Waits until its fence's probe has passed, and
/// ends the family if it doesn't.
pub async fn prove_if(
    fence: Option<&Fence>,
    enclosure: Option<&mut Enclosure>,
    family: &mut Family,
) -> Result<(), Fault> {
    let Some((fence, enclosure)) = fence.zip(enclosure) else { return Ok(()) };
    let proved = match timeout(PROVE_WITHIN, &mut enclosure.answer).await {
        Ok(Ok(answer)) => answer.map_err(is_broken),
        // The cause went to the command's own stderr, so it is found out by trying again.
        _ => fence.prove().await.and(Err(explain_failure("it ended at once"))),
    };
    if proved.is_err() {
        family.end().await;
    }
    proved
}

impl Fence {
    /// A command that runs `program` in a new fence, or fails without running it. The variables that are set on
    /// `program` are its whole environment. The caller sets up the pipes, and must [detach](platform::detach) it.
    pub fn enclose(&self, program: &Command) -> Result<(Command, Enclosure), Fault> {
        let env = program.get_envs().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
        let (mut command, enclosure) = self.build(Some(Program {
            name: program.get_program().into(),
            args: program.get_args().map(OsStr::to_owned).collect(),
            env: env.collect(),
            cwd: program.get_current_dir().unwrap_or(Path::new("/")).into(),
        }))?;
        command.envs(program.get_envs().filter_map(|(name, value)| Some((name, value.filter(|_| name == MARK)?))));
        Ok((command, enclosure))
    }

    /// Builds the fence with no program in it, to find out whether it holds.
    pub async fn prove(&self) -> Result<(), Fault> {
        let (mut command, enclosure) = self.build(None)?;
        platform::detach(&mut command).stdin(Stdio::null());
        let running = tokio::process::Command::from(command).kill_on_drop(true).output();
        let ran = timeout(PROVE_WITHIN, running).await.map_err(|_| explain_failure("it did not start in time"))?;
        let stderr = ran.map_or_else(|error| error.to_string(), |ran| String::from_utf8_lossy(&ran.stderr).into());
        match enclosure.answer.await {
            Ok(answer) => answer.map_err(is_broken),
            Err(_) => Err(explain_failure(&clip(stderr.trim(), 500))),
        }
    }

    fn build(&self, program: Option<Program>) -> Result<(Command, Enclosure), Fault> {
        let failed = |error: io::Error| explain_failure(&error.to_string());
        let listen = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|it| Ok((it.local_addr()?, it)));
        let (view, network) = (self.view(), self.network.clone());
        let (mut ports, mut listeners) = (network.as_ref().map(|it| it.fixed_ports()).unwrap_or_default(), Vec::new());
        let ways_out = match network {
            Some(_) if HAS_NAMESPACES => Some(WaysOut::Inside { ports: ports.clone() }),
            Some(_) => {
                let (address, proxy) = listen().map_err(failed)?;
                ports.push(address.port());
                listeners.push(proxy);
                Some(WaysOut::Outside { proxy: address.port() })
            }
            None => None,
        };
        let mut command = confining(&view, &ports, &self.path)?;
        command.arg(&self.own_program).arg("fence").env_clear().current_dir("/");
        let channel = OuterEnd::to(&mut command).map_err(failed)?;

        let (service, bait) = listen().map_err(failed)?;
        let probe = Probe { file: self.folder.canary(), service, process: platform::identify(std::process::id()) };
        let home = env::home_dir().and_then(|home| home.canonicalize().ok());
        let empty_home = home.filter(|home| HAS_NAMESPACES && view.access(home) == Access::Scratch);
        let (orders, (answered, answer)) = (Orders { probe, program, ways_out, empty_home }, oneshot::channel());
        let serving = tokio::spawn(async move {
            let (answer, opened) = channel.ask(&serde_json::to_vec(&orders)?).await?;
            drop(bait);
            let _ = answered.send(serde_json::from_slice(&answer)?);
            let Some(network) = network else { return Ok(()) };
            let listeners = listeners.into_iter().chain(opened).map(|listener| {
                listener.set_nonblocking(true).and_then(|()| tokio::net::TcpListener::from_std(listener))
            });
            proxy::serve(network, listeners.collect::<io::Result<_>>()?).await;
            Ok(())
        });
        Ok((command, Enclosure { answer, _serving: AbortOnDropHandle::new(serving) }))
    }
}

fn is_broken(cause: String) -> Fault {
    let fix = phrase!(
        check_openings,
        "Check what the project opens under [projects], and which `bwrap` is on your PATH. Or use a short leash."
    );
    Fault::new(phrase!(fence_broken, "the fence doesn't hold: {cause}", cause), fix)
}
