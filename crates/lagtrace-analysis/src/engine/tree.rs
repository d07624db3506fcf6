//! Everything that can hold a loop, as a tree: an account for each kind of callback, and under it
//! the spans and frames that were seen inside.

use std::ops::{Index, IndexMut};

use lagtrace_format::{Names, Origin, Phase, Site, SiteId, StackId, WorkId, kind};
use rustc_hash::FxHashMap;

use crate::{Callback, Dist, Frame, Job, LoopProfile, OTHER, Precision, UNRECORDED};

/// Accounts beyond this many get coarse histograms.
const MAX_PRECISE_ACCOUNTS: usize = 2_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AccountId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub loop_index: u32,
    pub phase: Phase,
    pub work: WorkId,
    pub in_pool: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The program's own work.
    Callback,
    /// A tick or promise job, which belongs with the callback before it.
    Drain,
    Gc,
    Descheduled,
    /// The loop's own code, and time that is nobody's.
    Nobody,
}

/// One kind of work at one site, in one phase of one loop. Blame goes to accounts.
pub struct Account {
    pub key: Key,
    pub role: Role,
    /// Its site is not the user's, so its samples may name it better.
    pub is_anonymous: bool,
    pub root: NodeId,
    pub duration: Dist,
    /// For pool jobs.
    pub queue: Option<Box<Dist>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Label {
    /// An account's own time. Under another node it is an interruption, such as a collection.
    Account(AccountId),
    /// The loop waits. This takes none of its busy time.
    Waiting,
    Span(SiteId),
    Code(SiteId),
}

#[derive(Clone, Copy)]
pub struct Node {
    pub parent: Option<NodeId>,
    pub label: Label,
    /// Who is blamed for its time.
    pub account: AccountId,
    /// The sampled stack that leads here.
    pub stack: Option<StackId>,
    /// The innermost frame of that stack that is the user's.
    pub line: Option<SiteId>,
    /// Inside that frame, the runtime is loading a module.
    pub is_loading: bool,
    pub time: u64,
    pub delay: u64,
}

#[derive(Default)]
pub struct Tree {
    accounts: Vec<Account>,
    account_ids: FxHashMap<Key, AccountId>,
    nodes: Vec<Node>,
    children: FxHashMap<(NodeId, Label), NodeId>,
    leaves: FxHashMap<(NodeId, StackId), NodeId>,
}

impl Tree {
    #[inline]
    pub fn account(&mut self, key: Key, names: &Names) -> AccountId {
        self.account_ids.get(&key).copied().unwrap_or_else(|| self.open_account(key, names))
    }

    /// The account, beside `like`, of a kind of work that has no site.
    pub fn siteless(&mut self, like: Key, kind: &str, names: &mut Names) -> AccountId {
        self.account(Key { work: names.work(kind, &Site::default()), ..like }, names)
    }

    #[cold]
    fn open_account(&mut self, key: Key, names: &Names) -> AccountId {
        let id = AccountId(self.accounts.len() as u32);
        let work = &names[key.work];
        let role = match &*work.kind {
            kind::TICK | kind::MICROTASK => Role::Drain,
            kind::GC => Role::Gc,
            kind::DESCHEDULED => Role::Descheduled,
            kind::LOOP | OTHER | UNRECORDED => Role::Nobody,
            _ => Role::Callback,
        };
        let is_precise = self.accounts.len() < MAX_PRECISE_ACCOUNTS;
        let duration = Dist::new(if is_precise { Precision::Normal } else { Precision::Coarse });
        let root = self.add(Node {
            parent: None,
            label: Label::Account(id),
            account: id,
            stack: None,
            line: None,
            is_loading: false,
            time: 0,
            delay: 0,
        });
        self.accounts.push(Account {
            key,
            role,
            is_anonymous: work.site.origin != Origin::User,
            root,
            queue: key.in_pool.then(|| Box::new(duration.clone())),
            duration,
        });
        self.account_ids.insert(key, id);
        id
    }

    fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub fn child(&mut self, parent: NodeId, label: Label, names: &mut Names) -> NodeId {
        if let Some(&known) = self.children.get(&(parent, label)) {
            return known;
        }
        let mut node = Node { parent: Some(parent), label, time: 0, delay: 0, ..self[parent] };
        match label {
            Label::Account(account) => node.account = account,
            Label::Code(site) => {
                node.stack = Some(names.frame(node.stack, site));
                match names[site].origin {
                    Origin::User => (node.line, node.is_loading) = (Some(site), false),
                    Origin::Loader => node.is_loading = true,
                    Origin::Library | Origin::Runtime => {}
                }
            }
            Label::Waiting | Label::Span(_) => {}
        }
        let id = self.add(node);
        self.children.insert((parent, label), id);
        id
    }

    /// The node for the innermost frame of a stack sampled under `parent`.
    pub fn leaf(&mut self, parent: NodeId, stack: StackId, names: &mut Names) -> NodeId {
        if let Some(&known) = self.leaves.get(&(parent, stack)) {
            return known;
        }
        let sites: Vec<_> = names.frames(Some(stack)).collect();
        let leaf = sites
            .iter()
            .rev()
            .fold(parent, |node, &site| self.child(node, Label::Code(site), names));
        self.leaves.insert((parent, stack), leaf);
        leaf
    }

    /// The spans around a node, outermost first.
    pub fn spans_around(&self, node: NodeId) -> Vec<SiteId> {
        let path = std::iter::successors(Some(node), |&node| self[node].parent);
        let span =
            |node: NodeId| if let Label::Span(site) = self[node].label { Some(site) } else { None };
        let mut spans: Vec<_> = path.filter_map(span).collect();
        spans.reverse();
        spans
    }

    /// Moves what was counted since the last call into the profiles of the loops.
    pub fn drain_into(&mut self, loops: &mut [LoopProfile], names: &Names) {
        for account in self.accounts.iter_mut().filter(|account| account.duration.count() > 0) {
            let Key { loop_index, phase, work, .. } = account.key;
            let (work, duration) = (names[work].clone(), account.duration.take());
            let profile = &mut loops[loop_index as usize];
            match &mut account.queue {
                Some(queue) => profile.jobs.push(Job { work, queue: queue.take(), duration }),
                None => profile.callbacks.push(Callback { work, phase, duration }),
            }
        }
        self.drain_flames(loops, names);
    }

    fn drain_flames(&mut self, loops: &mut [LoopProfile], names: &Names) {
        let mut has_weight: Vec<_> =
            self.nodes.iter().map(|it| it.time > 0 || it.delay > 0).collect();
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if let (true, Some(parent)) = (has_weight[index], node.parent) {
                has_weight[parent.index()] = true;
            }
        }
        let (mut tops, mut frames) = (FxHashMap::default(), FxHashMap::default());
        let mut placed = vec![0; self.nodes.len()];
        for (index, node) in self.nodes.iter_mut().enumerate().filter(|(it, _)| has_weight[*it]) {
            let key = self.accounts[node.account.0 as usize].key;
            let flame = &mut loops[key.loop_index as usize].flame;
            let parent = node.parent.map(|parent| placed[parent.index()]).unwrap_or_else(|| {
                *tops.entry((key.loop_index, key.phase, key.in_pool)).or_insert_with(|| {
                    let top = if key.in_pool { Frame::Pool } else { Frame::Phase(key.phase) };
                    let top = flame.add_frame(top);
                    flame.add_node(None, top, 0, 0)
                })
            });
            let frame = *frames.entry((key.loop_index, node.label)).or_insert_with(|| {
                flame.add_frame(match node.label {
                    Label::Account(_) => Frame::Work(names[key.work].clone()),
                    Label::Waiting => Frame::Code(Site::default().named("waking up")),
                    Label::Span(site) => Frame::Span(names[site].clone()),
                    Label::Code(site) => Frame::Code(names[site].clone()),
                })
            });
            let (time, delay) = (std::mem::take(&mut node.time), std::mem::take(&mut node.delay));
            placed[index] = flame.add_node(Some(parent), frame, time, delay);
        }
    }
}

macro_rules! index_by {
    ($id:ty => $field:ident: $value:ty) => {
        impl Index<$id> for Tree {
            type Output = $value;

            #[inline]
            fn index(&self, id: $id) -> &$value {
                &self.$field[id.0 as usize]
            }
        }

        impl IndexMut<$id> for Tree {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $value {
                &mut self.$field[id.0 as usize]
            }
        }
    };
}

index_by!(AccountId => accounts: Account);
index_by!(NodeId => nodes: Node);
