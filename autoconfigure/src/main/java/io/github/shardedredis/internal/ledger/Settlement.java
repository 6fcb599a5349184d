package io.github.shardedredis.internal.ledger;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.Collectors;

import org.springframework.util.LinkedMultiValueMap;
import org.springframework.util.MultiValueMap;

import io.github.shardedredis.internal.transport.Incarnation;
import io.github.shardedredis.internal.transport.Link;

/**
 * Makes the ledgers agree again after servers have stepped back, while nobody uses the
 * keys that move. Any instance can repeat any step.
 */
public final class Settlement {

	/** Bounds the heap. Each such lot costs a pass over the receipts at either end. */
	private static final int MAX_KEYS = 100_000;

	private final Ledger ledger;

	private final Map<String, ? extends Link> servers;

	private final Map<String, Incarnation> incarnations;

	private final long since;

	/**
	 * Prepares it.
	 * @param servers each must lead to no other server than its incarnation
	 * @param since the first epoch that counts; older entries came back with a snapshot
	 */
	public Settlement(Ledger ledger, Map<String, ? extends Link> servers, Map<String, Incarnation> incarnations,
			long since) {
		this.ledger = ledger;
		this.servers = servers;
		this.incarnations = incarnations;
		this.since = since;
	}

	/** Keeps each key parked if its target has a receipt for it, and only then. */
	public void run() {
		this.servers.forEach((name, source) -> forLostEntries(source, (lost) -> {
			lost.stream()
				.collect(Collectors.groupingBy(Entry::peer))
				.forEach((target, entries) -> keepParked(name, target, entries));
			unpark(source, lost);
		}));
		this.servers.forEach(this::parkAgain);
	}

	/** Gives originals their names back if their target has lost the copies. */
	public void unpark(Link source) {
		forLostEntries(source, (lost) -> unpark(source, lost));
	}

	private void forLostEntries(Link source, Consumer<List<Entry>> action) {
		List<Entry> lost = new ArrayList<>();
		AtomicInteger keys = new AtomicInteger();
		this.ledger.readParked(source, (name, entries) -> {
			Link target = this.servers.get(name);
			List<Entry> doubtful = withAnotherServer(entries);
			for (Entry entry : (target != null) ? this.ledger.withoutReceipt(target, doubtful) : doubtful) {
				lost.add(entry);
				if (keys.addAndGet(entry.keys().size()) >= MAX_KEYS) {
					action.accept(lost);
					lost.clear();
					keys.set(0);
				}
			}
		});
		action.accept(lost);
	}

	/** Parks originals under any other receipt that their target has kept for them. */
	private void keepParked(String from, String to, List<Entry> lost) {
		Link source = Objects.requireNonNull(this.servers.get(from));
		Link target = this.servers.get(to);
		if (target == null) {
			return;
		}
		MultiValueMap<ByteBuffer, Entry> byKey = new LinkedMultiValueMap<>();
		lost.forEach((entry) -> entry.keys().forEach((key) -> byKey.add(ByteBuffer.wrap(key), entry)));
		this.ledger.readReceipts(target, (peer, receipts) -> {
			for (Entry receipt : receipts) {
				List<Entry> formers = receipt.keys()
					.stream()
					.flatMap((key) -> byKey.getOrDefault(ByteBuffer.wrap(key), List.of()).stream())
					.distinct()
					.toList();
				if (!formers.isEmpty() && peer.equals(from) && receipt.epoch() >= this.since) {
					superseded(to, target, receipt)
						.ifPresent((entry) -> formers.forEach((former) -> this.ledger.parkAnew(source, entry, former)));
				}
			}
		});
	}

	/** A key that a cancel has brought back since may have been deleted here. */
	private void unpark(Link source, List<Entry> lost) {
		if (lost.isEmpty()) {
			return;
		}
		Map<ByteBuffer, Long> returnedAt = new HashMap<>();
		lost.forEach((entry) -> entry.keys().forEach((key) -> returnedAt.put(ByteBuffer.wrap(key), 0L)));
		this.ledger.readReceipts(source,
				(name, receipts) -> receipts.forEach((receipt) -> receipt.keys()
					.forEach((key) -> returnedAt.computeIfPresent(ByteBuffer.wrap(key),
							(same, epoch) -> Math.max(epoch, receipt.epoch())))));
		lost.forEach((entry) -> this.ledger.unpark(source, entry,
				(key) -> returnedAt.getOrDefault(ByteBuffer.wrap(key), 0L) < entry.epoch()));
	}

	/**
	 * Parks keys that have arrived, and whose source has forgotten that. A source that
	 * remembers a later fence has forgotten nothing from before it.
	 */
	private void parkAgain(String name, Link target) {
		this.ledger.readReceipts(target, (from, receipts) -> {
			Link source = this.servers.get(from);
			List<Entry> doubtful = withAnotherServer(receipts);
			if (source != null && !doubtful.isEmpty()) {
				long settledAt = new Marks(this.ledger).settledAt(source);
				doubtful.stream()
					.filter((receipt) -> receipt.epoch() > settledAt)
					.flatMap((receipt) -> superseded(name, target, receipt).stream())
					.forEach((entry) -> this.ledger.park(source, entry));
			}
		});
	}

	/** Returns the entry for the originals that a receipt makes obsolete, if any. */
	private Optional<Entry> superseded(String name, Link target, Entry receipt) {
		List<byte[]> keys = receipt.keys()
			.stream()
			.filter((key) -> receipt.state() != Entry.State.CLAIMING || target.exists(key))
			.toList();
		Incarnation holder = Objects.requireNonNull(this.incarnations.get(name));
		return keys.isEmpty() ? Optional.empty()
				: Optional.of(Entry.of(receipt.id(), receipt.epoch(), name, holder, keys));
	}

	/** A server that has not changed has lost nothing, though it may have evicted. */
	private List<Entry> withAnotherServer(List<Entry> entries) {
		return entries.stream()
			.filter((entry) -> entry.epoch() >= this.since
					&& !entry.server().isSameAs(this.incarnations.get(entry.peer())))
			.toList();
	}

}
