package io.github.shardedredis.internal.crossshard;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

import org.jspecify.annotations.Nullable;
import org.springframework.util.LinkedMultiValueMap;
import org.springframework.util.MultiValueMap;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.ledger.Confirmation;
import io.github.shardedredis.internal.ledger.Entry;
import io.github.shardedredis.internal.ledger.Ledger;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.internal.transport.Incarnation;
import io.github.shardedredis.internal.transport.Replies;

/**
 * Looks after one shard's ledger of renamings: settles what a caller has left halfway or
 * a target has lost, and lets go of each original once its copy is safe. Instances take
 * turns only to save work. For one thread at a time.
 */
final class LedgerKeeper {

	private static final String KEEPER = "keeper";

	/** How long another instance's turn, or a caller's hand-over, is left alone. */
	private static final Duration PATIENCE = Duration.ofMillis(1500);

	private final String shard;

	private final ParkedValues values;

	private final Ledger ledger;

	/** When each entry was first seen. */
	private final Map<String, Long> seenAt = new HashMap<>();

	/** The confirmation that each target is making. */
	private final Map<String, Wait> waits = new HashMap<>();

	private final MissingReplicas replicas = new MissingReplicas();

	private final SpentReceipts receipts;

	private String turn = "";

	private boolean mine;

	private long turnSeenAt;

	LedgerKeeper(String shard, ParkedValues values) {
		this.shard = shard;
		this.values = values;
		this.ledger = Ledger.ofRenames(values.reserved());
		this.receipts = new SpentReceipts(shard, this.ledger);
	}

	/** Costs one command while there is no ledger. */
	void run(ActiveLayout active) {
		ShardSession home = active.session(this.shard);
		if (!takeTurn(home)) {
			this.seenAt.clear();
			this.waits.clear();
			this.receipts.forget();
			return;
		}
		MultiValueMap<String, Entry> byTarget = new LinkedMultiValueMap<>();
		this.ledger.readParked(home, byTarget::addAll);
		List<Entry> all = byTarget.values().stream().flatMap(List::stream).toList();
		this.seenAt.keySet().retainAll(all.stream().map(Entry::id).collect(Collectors.toSet()));
		all.forEach((entry) -> this.seenAt.putIfAbsent(entry.id(), System.nanoTime()));
		this.waits.keySet().retainAll(byTarget.keySet());
		// Of values that had one name, the latest gets it back.
		byTarget.values().forEach((entries) -> entries.sort(Comparator.comparing(Entry::id).reversed()));
		// One shard's fault holds up only the values that need it.
		byTarget.forEach((target, entries) -> Failures.tryTo("look after the renamings to shard '" + target + "'",
				() -> tend(active, target, entries)));
		releaseOverdue(active, all);
		this.receipts.dropSpent(active);
		keepTurn(home);
	}

	private boolean takeTurn(ShardSession home) {
		List<@Nullable Object> fields = Replies.list(home.probe(this.ledger.poll(KEEPER)));
		String held = (fields.get(1) != null) ? Replies.text(fields.get(1)) : "";
		if (!held.equals(this.turn)) {
			this.turn = held;
			this.turnSeenAt = System.nanoTime();
			this.mine = false;
		}
		return fields.get(0) != null && (this.mine || held.isEmpty() || hasPassed(this.turnSeenAt, PATIENCE));
	}

	private void keepTurn(ShardSession home) {
		this.turn = Entry.newId();
		this.mine = true;
		this.ledger.markOrDelete(home, KEEPER, this.turn);
	}

	private void tend(ActiveLayout active, String target, List<Entry> entries) {
		Incarnation server = isLive(active, target) ? Incarnation.of(active.session(target)) : null;
		List<Entry> published = new ArrayList<>();
		for (Entry entry : entries) {
			if (entry.state() == Entry.State.PUBLISHED && entry.server().isSameAs(server)) {
				published.add(entry);
			}
			else if (entry.state() == Entry.State.PUBLISHED
					|| (entry.state() != Entry.State.DISPLACED && isOlderThan(entry, PATIENCE))) {
				Failures.tryTo("settle a renaming", () -> this.values.settle(this.shard, entry));
			}
		}
		// A confirmation that fails begins anew, as does one whose originals have gone.
		Wait wait = this.waits.remove(target);
		if (wait == null || published.stream().noneMatch(wait::covers)) {
			wait = published.isEmpty() ? null : Wait.of(active.session(target), published);
		}
		if (wait == null) {
			return;
		}
		if (wait.confirmation().isDone(active.session(target))) {
			this.ledger.release(active.session(this.shard), List.copyOf(wait.entries()));
		}
		else {
			this.waits.put(target, wait);
		}
		this.replicas.note(target, wait.confirmation());
	}

	/**
	 * Bounds what is kept while a target does not confirm, and drops what has expired.
	 */
	private void releaseOverdue(ActiveLayout active, List<Entry> all) {
		ShardSession home = active.session(this.shard);
		List<Entry> held = all.stream()
			.filter((entry) -> entry.state() == Entry.State.DISPLACED
					|| (entry.state() == Entry.State.PUBLISHED && this.waits.containsKey(entry.peer())))
			.sorted(Comparator.comparing((Entry entry) -> this.seenAt.getOrDefault(entry.id(), 0L)).reversed())
			.toList();
		List<Entry> overdue = new ArrayList<>(expired(home, held));
		// What waits for a target that is down is no reason to hurry the others.
		boolean crowded = !held.isEmpty() && this.ledger.share(home, bytesOf(all) - bytesOf(held)) >= Holding.CROWDED;
		if (crowded) {
			this.waits.values().forEach((wait) -> wait.confirmation().hurry());
		}
		Map<String, Boolean> halted = new HashMap<>();
		Predicate<String> isHalted = (target) -> halted.computeIfAbsent(target,
				(name) -> isHalted(active.session(name)));
		long bytes = 0;
		for (int i = 0; i < held.size(); i++) {
			Entry entry = held.get(i);
			bytes += entry.bytes();
			if (isOlderThan(entry, Holding.limit(i + 1, bytes, crowded)) && !mayYetBeSafe(entry, isHalted)) {
				overdue.add(entry);
			}
		}
		this.ledger.release(home, overdue.stream().map(Ledger.Parked::of).toList());
	}

	private static long bytesOf(List<Entry> entries) {
		return entries.stream().mapToLong(Entry::bytes).sum();
	}

	/** A snapshot of the target is better than letting go of the only safe copy. */
	private boolean mayYetBeSafe(Entry entry, Predicate<String> isHalted) {
		if (entry.state() == Entry.State.DISPLACED) {
			return false;
		}
		Wait wait = Objects.requireNonNull(this.waits.get(entry.peer()));
		boolean givenUp = this.replicas.isGivenUp(entry.peer()) || isOlderThan(entry, Holding.PROMOTABLE);
		return wait.confirmation().hurry() || !wait.covers(entry) || !givenUp || isHalted.test(entry.peer());
	}

	/**
	 * By default a server takes no write while its disk fails, so the originals can wait
	 * for that without growing.
	 */
	private static boolean isHalted(ShardSession target) {
		return target.ask(Commands.of(Protocol.Command.PING)) instanceof JedisDataException error
				&& Replies.isDiskError(error);
	}

	private List<Entry> expired(ShardSession home, List<Entry> entries) {
		List<byte[]> parked = entries.stream().map(this.ledger::value).toList();
		if (parked.isEmpty()
				|| Replies.number(home.call(Commands.onKeys(Protocol.Command.EXISTS, parked))) == parked.size()) {
			return List.of();
		}
		@Nullable Object[] found = home.askEach(Protocol.Command.EXISTS, parked);
		return IntStream.range(0, found.length)
			.filter((i) -> Replies.number(found[i]) == 0)
			.mapToObj(entries::get)
			.toList();
	}

	private static boolean isLive(ActiveLayout active, String shard) {
		return active.layout().live().contains(shard);
	}

	private boolean isOlderThan(Entry entry, Duration age) {
		return hasPassed(this.seenAt.getOrDefault(entry.id(), System.nanoTime()), age);
	}

	private static boolean hasPassed(long since, Duration time) {
		return System.nanoTime() - since > time.toNanos();
	}

	/** Originals that may go once their target has confirmed. */
	private record Wait(Confirmation confirmation, Set<Ledger.Parked> entries) {

		boolean covers(Entry entry) {
			return this.entries.contains(Ledger.Parked.of(entry));
		}

		static Wait of(ShardSession target, List<Entry> published) {
			Incarnation server = published.stream()
				.map(Entry::server)
				.max(Comparator.comparing(Incarnation::replicas))
				.orElseThrow();
			return new Wait(new Confirmation(target, server, false),
					published.stream().map(Ledger.Parked::of).collect(Collectors.toSet()));
		}

	}

}
