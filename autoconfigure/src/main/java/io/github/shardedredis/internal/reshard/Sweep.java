package io.github.shardedredis.internal.reshard;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Predicate;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.Layout;
import io.github.shardedredis.internal.ledger.Ledger;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.transfer.SingleMove;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.topology.LayoutException;

/**
 * One pass over all shards that moves every key which callers have not moved by using it.
 */
public final class Sweep {

	/** A throttled sweep moves this part of a second's keys at a time. */
	private static final int STEPS_PER_SECOND = 10;

	private static final long POLL_MILLIS = 10;

	private static final long ROOM_POLL_MILLIS = 50;

	private final ShardTasks tasks;

	private final ActiveLayout active;

	private final Layout layout;

	private final Progress progress;

	private final BooleanSupplier wanted;

	private final Runnable needsRound;

	private final Room room;

	private final AtomicReference<@Nullable RuntimeException> failure = new AtomicReference<>();

	/** Why the first key that could not move did not. */
	private final AtomicReference<@Nullable RuntimeException> stuck = new AtomicReference<>();

	/** When the throttle last let keys through. */
	private long turnAt = System.nanoTime();

	private int turnKeys;

	public Sweep(ShardTasks tasks, ActiveLayout active, Progress progress, BooleanSupplier wanted,
			Runnable needsRound) {
		this.tasks = tasks;
		this.active = active;
		this.layout = active.layout();
		this.progress = progress;
		this.wanted = wanted;
		this.needsRound = needsRound;
		this.room = new Room(Ledger.ofReshard(tasks.reserved()));
	}

	/**
	 * Returns only if no key is left to move. The first failure of a shard ends the pass
	 * on all shards, while that of a key is thrown once the others have moved.
	 */
	public void run() {
		if (this.progress.problem() != null) {
			// The last sweep may have failed for want of memory.
			for (ShardSession server : this.active.members()) {
				long parked = this.room.look(server).parked();
				awaitRoom(server, (crowding) -> crowding.parked() <= parked / 2);
			}
		}
		if (this.progress.lacksTotal(this.layout)) {
			// Callers have moved and made keys too, which no count of the way there has.
			AtomicLong keys = new AtomicLong();
			scan((sweepRate) -> (shard, connection, page) -> {
				requireWanted();
				keys.addAndGet(page.stream().filter((key) -> leaves(shard, key)).count());
			});
			this.progress.countedBack(this.active, keys.get());
		}
		scan((sweepRate) -> (shard, connection, page) -> move(this.active.session(shard), page, sweepRate));
		Replies.orThrow(this.stuck.get());
	}

	private void scan(Function<SweepRate, ShardScanner.Reader> readers) {
		this.tasks.forEach(this.layout.live(), (source) -> {
			try {
				SweepRate sweepRate = new SweepRate(this.layout.live().size());
				new ShardScanner(this.tasks, this.layout.requiredRecord(), sweepRate, readers.apply(sweepRate))
					.run(source);
			}
			catch (RuntimeException ex) {
				this.failure.compareAndSet(null, ex);
			}
		});
		Replies.orThrow(this.failure.get());
	}

	private boolean leaves(String shard, byte[] key) {
		return !this.layout.owner(key).equals(shard) && this.layout.previousOwner(key).equals(shard);
	}

	private void move(ShardSession source, List<byte[]> page, SweepRate sweepRate) {
		requireWanted();
		Map<String, List<byte[]>> byTarget = new HashMap<>();
		for (byte[] key : page) {
			if (leaves(source.name(), key)) {
				byTarget.computeIfAbsent(this.layout.owner(key), (absent) -> new ArrayList<>()).add(key);
			}
		}
		byTarget.forEach((target, keys) -> {
			if (this.layout.isLost(target)) {
				throw new LayoutException(
						"Shard '" + target + "' is recorded as lost, and keys have yet to move to it.",
						"List an empty server under its name, keeping sharded.redis.lost. "
								+ "Drain it once this reshard has ended.");
			}
			int done = 0;
			while (done < keys.size()) {
				long start = System.nanoTime();
				awaitRoom(source, Room.Crowding::isTolerable);
				awaitRoom(this.active.session(target), Room.Crowding::isTolerable);
				int count = awaitTurn(keys.size() - done);
				sweepRate.waited(System.nanoTime() - start);
				move(source, this.active.session(target), keys.subList(done, done + count));
				done += count;
			}
		});
	}

	private void awaitRoom(ShardSession server, Predicate<Room.Crowding> enough) {
		while (!enough.test(ShardTasks.despiteCuts(() -> this.room.look(server)))) {
			requireWanted();
			this.needsRound.run();
			Waits.pause(ROOM_POLL_MILLIS);
		}
	}

	private void move(ShardSession source, ShardSession target, List<byte[]> keys) {
		this.progress.moved(ShardTasks.despiteCuts(() -> {
			requireWanted();
			return this.active.mover().move(source, target, keys, this::move);
		}));
	}

	private void move(SingleMove single) {
		requireWanted();
		try {
			this.progress.moved(single.run(this::requireWanted));
		}
		catch (ShardUnavailableException | JedisDataException ex) {
			this.stuck.compareAndSet(null, ex);
			this.progress.problem(ex.getMessage());
		}
	}

	/**
	 * Returns how many keys may move now. A pause or a new throttle acts at once.
	 */
	private synchronized int awaitTurn(int waiting) {
		while (true) {
			requireWanted();
			if (this.progress.isPaused(this.layout)) {
				Waits.pause(POLL_MILLIS);
				continue;
			}
			int rate = this.progress.keysPerSecond();
			if (rate == 0) {
				return waiting;
			}
			long early = TimeUnit.SECONDS.toNanos(this.turnKeys) / rate - (System.nanoTime() - this.turnAt);
			if (early > 0) {
				LockSupport.parkNanos(Math.min(early, TimeUnit.MILLISECONDS.toNanos(POLL_MILLIS)));
			}
			else {
				this.turnAt = System.nanoTime();
				this.turnKeys = Math.min(waiting, Math.max(1, rate / STEPS_PER_SECOND));
				return this.turnKeys;
			}
		}
	}

	private void requireWanted() {
		// Callers would wait behind a fence for the connection of a sweep that rests.
		this.tasks.requireCurrent(this.layout.requiredRecord());
		if (this.failure.get() != null || !this.wanted.getAsBoolean() || Thread.currentThread().isInterrupted()) {
			throw new CancellationException();
		}
	}

}
