//! Keeping a connection on one thread.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use futures_util::task::AtomicWaker;
use tokio::task::yield_now;

const WAITING: u8 = 0;
const RUNNING: u8 = 1;
const WOKEN: u8 = 2;

#[derive(Default)]
struct Bell {
    state: AtomicU8,
    task: AtomicWaker,
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        if self.state.swap(WOKEN, Ordering::AcqRel) == WAITING {
            self.task.wake();
        }
    }
}

/// Hyper wakes its own task to pass on a request's body, and for that Tokio rouses a second thread, which takes a core
/// from the agent or server that the request is for. This turns such a wake into a yield, which rouses none.
pub async fn calmly<F: Future>(work: F) -> F::Output {
    let (mut work, bell) = (pin!(work), Arc::<Bell>::default());
    let waker = Waker::from(bell.clone());
    loop {
        let turn = poll_fn(|context| {
            bell.task.register(context.waker());
            bell.state.swap(RUNNING, Ordering::AcqRel);
            match work.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Pending if bell.state.swap(WAITING, Ordering::AcqRel) == RUNNING => Poll::Pending,
                done_or_woken => Poll::Ready(done_or_woken),
            }
        });
        match turn.await {
            Poll::Ready(output) => return output,
            Poll::Pending => yield_now().await,
        }
    }
}
