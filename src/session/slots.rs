//! The limit on live agents. At the limit the longest idle one is put to sleep; if none is idle, the new one waits.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Clone, Default)]
pub struct Slots(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    limit: usize,
    /// In the order of their arrival.
    holders: Vec<(Arc<Calls>, Use)>,
}

#[derive(Default)]
struct Calls {
    admitted: Notify,
    evicted: Notify,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Waiting,
    Busy,
    IdleSince(Instant),
    Leaving,
}

/// A place among the live agents, or in the line for one. Dropping it frees the place.
pub struct Slot {
    slots: Slots,
    calls: Arc<Calls>,
}

impl Slots {
    pub fn claim(&self, limit: usize) -> Slot {
        let calls = Arc::<Calls>::default();
        self.change(|table| {
            table.limit = limit;
            table.holders.push((calls.clone(), Use::Waiting));
        });
        Slot { slots: self.clone(), calls }
    }

    fn change(&self, change: impl FnOnce(&mut Table)) {
        let mut table = self.0.lock();
        change(&mut table);
        table.rebalance();
    }
}

impl Table {
    fn count(&self, which: impl Fn(Use) -> bool) -> usize {
        self.holders.iter().filter(|(_, it)| which(*it)).count()
    }

    fn rebalance(&mut self) {
        let free = self.limit.saturating_sub(self.count(|it| it != Use::Waiting));
        for (calls, it) in self.holders.iter_mut().filter(|(_, it)| *it == Use::Waiting).take(free) {
            *it = Use::Busy;
            calls.admitted.notify_one();
        }
        let too_many = self.count(|it| it != Use::Leaving).saturating_sub(self.limit);
        for _ in 0..too_many {
            let idle = self.holders.iter_mut().filter_map(|holder| match holder.1 {
                Use::IdleSince(since) => Some((since, holder)),
                _ => None,
            });
            let Some((_, (calls, it))) = idle.min_by_key(|(since, _)| *since) else { return };
            *it = Use::Leaving;
            calls.evicted.notify_one();
        }
    }
}

impl Slot {
    pub fn admitted(&self) -> impl Future<Output = ()> + use<> {
        let calls = self.calls.clone();
        async move { calls.admitted.notified().await }
    }

    /// Resolves when the agent should sleep if it can. Either way, [`Self::set`] must follow.
    pub async fn evicted(&self) {
        self.calls.evicted.notified().await;
    }

    pub fn set(&self, now: Use) {
        self.slots.change(|table| {
            let own = table.holders.iter_mut().find(|(calls, _)| Arc::ptr_eq(calls, &self.calls));
            if let Some((_, it)) = own.filter(|(_, it)| *it != Use::Waiting) {
                *it = now;
            }
        });
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.slots.change(|table| table.holders.retain(|(calls, _)| !Arc::ptr_eq(calls, &self.calls)));
    }
}
