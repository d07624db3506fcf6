//! Everything that can hold a loop, as a tree: an account for each kind of callback, and under it
//! the spans and frames that were seen inside.

mod drain;
mod runs;

use std::ops::{Index, IndexMut};

use lagtrace_format::{
    LoopInfo, Names, Origin, Phase, Site, SiteId, StackId, TextId, WorkId, kind,
};
use rustc_hash::FxHashMap;

use super::allocations::Allocations;
use super::samples::{Unplaced, Weights, proportion};
use super::shares::{AccountId, NodeId, Shares, largest_first};
use crate::{Dist, OTHER, OwnCode, Precision, UNRECORDED, definition, is_start_up};
use runs::Backlogs;

/// Accounts beyond this many get coarse histograms.
const MAX_PRECISE_ACCOUNTS: usize = 2_000;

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
    pub is_start_up: bool,
    /// It reads a socket.
    pub is_read: bool,
    pub root: NodeId,
    pub duration: Dist,
    /// For pool jobs.
    pub queue: Option<Box<Dist>>,
}

/// What every callback needs of its account. The briefs of many more sites fit into the cache.
#[derive(Clone, Copy)]
pub struct Brief {
    pub account: AccountId,
    pub root: NodeId,
    pub role: Role,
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
    /// The place and the culprit that this stack gives.
    pub line: Option<SiteId>,
    culprit: Option<SiteId>,
    /// Inside the user's innermost frame, the runtime is loading a module.
    pub is_loading: bool,
    /// It is doing so anywhere on the stack.
    pub is_under_loader: bool,
    pub time: u64,
}

#[derive(Default)]
pub struct Tree {
    accounts: Vec<Account>,
    account_ids: FxHashMap<Key, AccountId>,
    /// By phase and work, the account that was last asked for, with its loop.
    briefs: [Vec<Option<(u32, Brief)>>; Phase::ALL.len()],
    /// For each node, the root of its account.
    roots: Vec<NodeId>,
    /// For each root, the route of its account's work.
    routes: Vec<Option<TextId>>,
    backlogs: Backlogs,
    nodes: Vec<Node>,
    /// For each node, the waiting that it has caused.
    delays: Vec<u64>,
    children: FxHashMap<(NodeId, Label), NodeId>,
    leaves: FxHashMap<(NodeId, StackId), NodeId>,
    twins: FxHashMap<(NodeId, TextId), NodeId>,
    /// By base, with whether they are from before the last drain.
    unplaced: FxHashMap<NodeId, (Weights, bool)>,
    programs: FxHashMap<u32, Program>,
}

/// What is known of the program on one loop.
#[derive(Default)]
struct Program {
    own_code: OwnCode,
    allocations: Allocations,
}

impl Tree {
    pub fn add_loop(&mut self, loop_index: u32, info: &LoopInfo) {
        self.programs.entry(loop_index).or_default().own_code = OwnCode::of(info);
    }

    #[inline]
    pub fn account(&mut self, key: Key, names: &Names) -> AccountId {
        self.account_ids.get(&key).copied().unwrap_or_else(|| self.open_account(key, names))
    }

    /// Like [`account`](Self::account), for a callback.
    #[inline]
    pub fn brief(&mut self, key: Key, names: &Names) -> Brief {
        match self.briefs[key.phase as usize].get(key.work.index()) {
            Some(&Some((loop_index, brief))) if loop_index == key.loop_index => brief,
            _ => self.look_up_brief(key, names),
        }
    }

    #[inline(never)]
    fn look_up_brief(&mut self, key: Key, names: &Names) -> Brief {
        let account = self.account(key, names);
        let brief = Brief { account, root: self[account].root, role: self[account].role };
        let briefs = &mut self.briefs[key.phase as usize];
        briefs.resize(briefs.len().max(key.work.index() + 1), None);
        briefs[key.work.index()] = Some((key.loop_index, brief));
        brief
    }

    #[inline]
    pub fn add_delay(&mut self, node: NodeId, delay: u64) {
        let sum = &mut self.delays[node.index()];
        *sum = sum.saturating_add(delay);
    }

    /// The route of the account that is blamed for a node.
    #[inline]
    pub fn route_of(&self, node: NodeId) -> Option<TextId> {
        self.routes.get(self.root_of(node).index()).copied().flatten()
    }

    /// The root of the account that is blamed for a node.
    #[inline]
    pub fn root_of(&self, node: NodeId) -> NodeId {
        self.roots[node.index()]
    }

    /// The account, beside `base_key`, of a kind of work that has no site.
    pub fn siteless(&mut self, base_key: Key, kind: &str, names: &mut Names) -> AccountId {
        self.account(Key { work: names.work(kind, &Site::default()), ..base_key }, names)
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
            culprit: None,
            is_loading: false,
            is_under_loader: false,
            time: 0,
        });
        self.accounts.push(Account {
            key,
            role,
            is_anonymous: work.site.origin != Origin::User,
            is_start_up: is_start_up(key.phase, work),
            is_read: matches!(&*work.kind, kind::NET_READ | kind::PIPE),
            root,
            queue: key.in_pool.then(|| Box::new(duration.clone())),
            duration,
        });
        self.account_ids.insert(key, id);
        self.backlogs.make_room_for(id);
        id
    }

    fn add(&mut self, node: Node) -> NodeId {
        let id = NodeId(self.nodes.len() as u32);
        self.roots.push(if node.parent.is_some() { self[node.account].root } else { id });
        self.nodes.push(node);
        self.delays.push(0);
        id
    }

    pub fn child(&mut self, parent: NodeId, label: Label, names: &mut Names) -> NodeId {
        if let Some(&known) = self.children.get(&(parent, label)) {
            return known;
        }
        let mut node = Node { parent: Some(parent), label, time: 0, ..self[parent] };
        match label {
            Label::Account(account) => node.account = account,
            Label::Code(site) => {
                node.stack = Some(names.frame(node.stack, site));
                match names[site].origin {
                    Origin::User => node.is_loading = false,
                    Origin::Loader => (node.is_loading, node.is_under_loader) = (true, true),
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
        let loop_index = self[self[parent].account].key.loop_index;
        (self[leaf].line, self[leaf].culprit) =
            self.place_and_culprit(loop_index, stack, names).unzip();
        self.leaves.insert((parent, stack), leaf);
        leaf
    }

    /// The same place in the same work, done for a route. What is not the program's has no route.
    #[inline]
    pub fn for_route(&mut self, node: NodeId, route: TextId, names: &mut Names) -> NodeId {
        self.twins
            .get(&(node, route))
            .copied()
            .unwrap_or_else(|| self.make_twin(node, route, names))
    }

    #[cold]
    fn make_twin(&mut self, node: NodeId, route: TextId, names: &mut Names) -> NodeId {
        let mut path: Vec<_> =
            std::iter::successors(Some(node), |&node| self[node].parent).collect();
        let Account { key, role, .. } = self[self[path.pop().unwrap_or(node)].account];
        let mut twin = node;
        if matches!(role, Role::Callback | Role::Drain) {
            let account = self.account(Key { work: names.routed(key.work, route), ..key }, names);
            twin = self[account].root;
            self.routes.resize(self.nodes.len(), None);
            self.routes[twin.index()] = Some(route);
            for step in path.into_iter().rev() {
                let Node { label, line, culprit, .. } = self[step];
                twin = self.child(twin, label, names);
                if line.is_some() {
                    (self[twin].line, self[twin].culprit) = (line, culprit);
                }
            }
        }
        self.twins.insert((node, route), twin);
        twin
    }

    /// Shares the time that no sample covers among the stacks sampled there since the last drain.
    pub fn share_out(&self, shares: impl IntoIterator<Item = (NodeId, u64)>) -> Shares {
        let mut shared = Vec::new();
        for (node, mut time) in shares {
            if let Some((weights, _)) = self.unplaced.get(&node) {
                let own = self[node].time.max(1);
                for (leaf, part) in weights.share_out(proportion(time, weights.reach(own), own)) {
                    time -= part;
                    shared.push((leaf, part));
                }
            }
            shared.push((node, time));
        }
        largest_first(shared.into_iter().filter(|&(_, time)| time > 0))
    }

    fn place_and_culprit(
        &self,
        loop_index: u32,
        stack: StackId,
        names: &mut Names,
    ) -> Option<(SiteId, SiteId)> {
        let frames: Vec<_> = names.frames(Some(stack)).map(|site| &names[site]).collect();
        let run = self.programs.get(&loop_index)?.own_code.run(&frames)?;
        let place = Site { column: None, ..frames[*run.start()].clone() };
        let culprit = definition(frames[*run.end()]);
        Some((names.site(&place), names.site(&culprit)))
    }

    /// The function to blame for a node in place of its account's site, which is not the user's.
    pub fn culprit_at(&self, node: NodeId) -> Option<SiteId> {
        let account = &self[self[node].account];
        let is_unnamed_code =
            account.is_anonymous && matches!(account.role, Role::Callback | Role::Drain);
        self[node].culprit.filter(|_| is_unnamed_code)
    }

    /// The account's or span's node that a stack was sampled under.
    pub fn base_of(&self, mut node: NodeId) -> NodeId {
        while let (Label::Code(_), Some(parent)) = (self[node].label, self[node].parent) {
            node = parent;
        }
        node
    }

    pub fn add_unplaced(&mut self, sample: Unplaced) {
        let (weights, is_stale) = self.unplaced.entry(sample.base).or_default();
        if std::mem::take(is_stale) {
            *weights = Weights::default();
        }
        weights.add(sample.leaf, sample.weight);
    }

    pub fn add_allocation(
        &mut self,
        loop_index: u32,
        stack: StackId,
        bytes: u64,
        names: &mut Names,
    ) {
        if let Some((line, _)) = self.place_and_culprit(loop_index, stack, names) {
            self.programs.entry(loop_index).or_default().allocations.add(line, bytes);
        }
    }

    /// The lines that allocated most of what has survived on a loop, with their bytes.
    pub fn largest_allocations(&self, loop_index: u32) -> Vec<(SiteId, u64)> {
        self.programs
            .get(&loop_index)
            .map(|program| program.allocations.largest())
            .unwrap_or_default()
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
