//! The limit on running agents. At the limit, the agent idle longest is put to sleep. If none is idle, a new one waits.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Clone, Default)]
pub struct Slots(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    limit: usize,
    /// Every slot, in the order in which they were claimed.
    holders: Vec<(Arc<Signals>, SlotState)>,
}

#[derive(Default)]
struct Signals {
    admitted: Notify,
    evicted: Notify,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SlotState {
    Waiting,
    Busy,
    IdleSince(Instant),
    Leaving,
}

/// An agent's place among the running agents, or in the queue for such a place. Dropping the slot frees the place.
pub struct Slot {
    slots: Slots,
    signals: Arc<Signals>,
}

impl Slots {
    pub fn claim(&self, limit: usize) -> Slot {
        self.add(limit, SlotState::Waiting)
    }

    /// The slot of an agent that is already running, whatever the limit is.
    pub fn occupy(&self, limit: usize) -> Slot {
        self.add(limit, SlotState::Busy)
    }

    fn add(&self, limit: usize, state: SlotState) -> Slot {
        let signals = Arc::<Signals>::default();
        self.change(|table| {
            table.limit = limit;
            table.holders.push((signals.clone(), state));
        });
        Slot { slots: self.clone(), signals }
    }

    fn change(&self, change: impl FnOnce(&mut Table)) {
        let mut table = self.0.lock();
        change(&mut table);
        table.rebalance();
    }
}

impl Table {
    fn count(&self, which: impl Fn(SlotState) -> bool) -> usize {
        self.holders.iter().filter(|(_, it)| which(*it)).count()
    }

    fn rebalance(&mut self) {
        let free = self.limit.saturating_sub(self.count(|it| it != SlotState::Waiting));
        for (signals, it) in self.holders.iter_mut().filter(|(_, it)| *it == SlotState::Waiting).take(free) {
            *it = SlotState::Busy;
            signals.admitted.notify_one();
        }
        let too_many = self.count(|it| it != SlotState::Leaving).saturating_sub(self.limit);
        for _ in 0..too_many {
            let idle = self.holders.iter_mut().filter_map(|holder| match holder.1 {
                SlotState::IdleSince(since) => Some((since, holder)),
                _ => None,
            });
            let Some((_, (signals, it))) = idle.min_by_key(|(since, _)| *since) else { return };
            *it = SlotState::Leaving;
            signals.evicted.notify_one();
        }
    }
}

impl Slot {
    pub fn admitted(&self) -> impl Future<Output = ()> + use<> {
        let signals = self.signals.clone();
        async move { signals.admitted.notified().await }
    }

    /// Resolves when the agent should go to sleep. Whether or not it can, [`Self::set`] must be called next.
    pub async fn evicted(&self) {
        self.signals.evicted.notified().await;
    }

    pub fn set(&self, now: SlotState) {
        self.slots.change(|table| {
            let own = table.holders.iter_mut().find(|(signals, _)| Arc::ptr_eq(signals, &self.signals));
            if let Some((_, it)) = own.filter(|(_, it)| *it != SlotState::Waiting) {
                *it = now;
            }
        });
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.slots.change(|table| table.holders.retain(|(signals, _)| !Arc::ptr_eq(signals, &self.signals)));
    }
}
