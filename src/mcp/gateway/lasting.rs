//! Work that is finished even if its caller leaves.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::future::BoxFuture;

/// It becomes a task only when dropped unfinished, so that a call costs no task.
pub struct Lasting<T: Send + 'static>(Option<BoxFuture<'static, T>>);

impl<T: Send> Lasting<T> {
    pub fn new(work: impl Future<Output = T> + Send + 'static) -> Self {
        Self(Some(Box::pin(work)))
    }
}

impl<T: Send> Future for Lasting<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        let outcome = ready!(self.0.as_mut().expect("it is not polled after its end").as_mut().poll(context));
        self.0 = None;
        Poll::Ready(outcome)
    }
}

impl<T: Send> Drop for Lasting<T> {
    fn drop(&mut self) {
        if let Some(rest) = self.0.take().filter(|_| !std::thread::panicking()) {
            tokio::spawn(rest);
        }
    }
}
