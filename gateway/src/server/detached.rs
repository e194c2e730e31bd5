//! axum drops a handler whose client leaves, and a call must still reach its audit row.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::future::BoxFuture;
use tokio_util::task::TaskTracker;

/// Runs in its caller's task, and only if that drops it in one of its own: a spawn for each call wakes another thread.
pub struct Detached<T: Send + 'static> {
    work: Option<BoxFuture<'static, T>>,
    orphans: TaskTracker,
}

impl<T: Send> Detached<T> {
    pub fn new(orphans: &TaskTracker, work: impl Future<Output = T> + Send + 'static) -> Self {
        Detached { work: Some(Box::pin(work)), orphans: orphans.clone() }
    }
}

impl<T: Send> Future for Detached<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        let outcome = ready!(self.work.as_mut().expect("it has not ended").as_mut().poll(context));
        self.work = None;
        Poll::Ready(outcome)
    }
}

impl<T: Send> Drop for Detached<T> {
    fn drop(&mut self) {
        if let Some(work) = self.work.take().filter(|_| !std::thread::panicking()) {
            self.orphans.spawn(work);
        }
    }
}
