package io.github.shardedredis.internal.transfer;

import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

import org.jspecify.annotations.Nullable;
import org.springframework.dao.ConcurrencyFailureException;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.internal.ledger.Entry;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.transport.Link;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ShardUnavailableException;

/**
 * The move of a key that no batch can take, because it is large or the target refuses its
 * dump. It begins when it is first run. A failure names the key, and says nothing of the
 * others.
 */
public final class SingleMove {

	/** Up to this size, a key is moved by the thread that asks for it. */
	private static final int MAX_BRIEF_BYTES = 2 * 1024 * 1024;

	private static final int MAX_TRIES = 3;

	private static final long CLAIM_MILLIS = 5000;

	private static final long PAUSE_MILLIS = 100;

	private final SharedMoves moves;

	private final ValueCopier copier;

	private final ReservedKeys reserved;

	private final Passage passage;

	private final ShardSession source;

	private final ShardSession target;

	private final byte[] key;

	private final long size;

	private long claimedAt;

	SingleMove(SharedMoves moves, ValueCopier copier, ReservedKeys reserved, Passage passage, Dump dump) {
		this.moves = moves;
		this.copier = copier;
		this.reserved = reserved;
		this.passage = passage;
		this.source = passage.source();
		this.target = passage.target();
		this.key = dump.key().clone();
		this.size = dump.size();
	}

	public byte[] key() {
		return this.key;
	}

	public boolean isLarge() {
		return this.size > MAX_BRIEF_BYTES;
	}

	/** Throws if the time runs out, and leaves the move going. */
	public void runWithin(long nanos) {
		if (await(start(), nanos) == null) {
			throw unfinished();
		}
	}

	/**
	 * Returns 1 if the key was moved, and 0 if it had gone.
	 * @param check is run a few times a second, and throws to end the wait
	 */
	public long run(Runnable check) {
		Future<Long> move = start();
		Long moved;
		while ((moved = await(move, TimeUnit.MILLISECONDS.toNanos(PAUSE_MILLIS))) == null) {
			check.run();
		}
		return moved;
	}

	private Future<Long> start() {
		return this.moves.startOrJoin(this.target.client(), this.key, isLarge(),
				isLarge() ? this::claimAndMove : this::move);
	}

	private @Nullable Long await(Future<Long> move, long nanos) {
		try {
			return move.get(nanos, TimeUnit.NANOSECONDS);
		}
		catch (TimeoutException ex) {
			return null;
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			throw this.target.client().notSent(ex);
		}
		catch (ExecutionException ex) {
			throw explain(Objects.requireNonNull(ex.getCause()));
		}
	}

	public ShardUnavailableException unfinished() {
		return new ShardUnavailableException(
				"The key '" + Replies.printable(this.key) + "' of about " + this.size
						+ " bytes is still on its way to shard " + this.target.client().node() + ". Try again shortly.",
				this.target.name(), false, null);
	}

	private RuntimeException explain(Throwable failure) {
		if (failure instanceof StaleRouteException stale) {
			return stale;
		}
		String message = ((failure instanceof Error) ? failure.toString() : failure.getMessage()) + " [Shard "
				+ this.target.client().node() + " cannot take the key " + Replies.printable(this.key)
				+ ", which stays on '" + this.source.name() + "'.";
		if (failure instanceof ShardUnavailableException unavailable) {
			// A server that is to send or take too much just hangs up.
			return new ShardUnavailableException(
					message + " Each of its elements must fit proto-max-bulk-len, client-query-buffer-limit, "
							+ "client-output-buffer-limit and the timeout.]",
					unavailable.getShard(), false, failure);
		}
		return new JedisDataException(message + "]", failure);
	}

	/** The claim spares other instances a copy each. Safety does not rest on it. */
	private long claimAndMove() {
		byte[] claim = this.reserved.claim(this.key);
		while (this.target.call(Protocol.Command.SET, claim, "", "NX", "PX", CLAIM_MILLIS) == null) {
			if (!Waits.pause(PAUSE_MILLIS) || isGone(this.source)) {
				return requireGone();
			}
		}
		this.claimedAt = System.nanoTime();
		try {
			return move();
		}
		finally {
			this.target.call(Protocol.Command.DEL, claim);
		}
	}

	private Link renewingClaim(Link link) {
		return (commands) -> {
			if (isLarge() && System.nanoTime() - this.claimedAt > TimeUnit.SECONDS.toNanos(1)) {
				this.claimedAt = System.nanoTime();
				this.target.call(Protocol.Command.SET, this.reserved.claim(this.key), "", "PX", CLAIM_MILLIS);
			}
			return link.execute(commands);
		};
	}

	private long move() {
		for (int attempt = 1;; attempt++) {
			try {
				return ValueCopier.withLeases(this.source, this.target, (from, to) -> copy(renewingClaim(from), to))
					.map((receipt) -> this.passage.park(receipt.id(), receipt.keys()))
					.orElseGet(this::requireGone);
			}
			catch (ShardUnavailableException | ConcurrencyFailureException ex) {
				// A hash whose fields have all expired stays until the server tidies up.
				if (attempt == MAX_TRIES || (ex instanceof ConcurrencyFailureException && !Waits.pause(PAUSE_MILLIS))) {
					throw ex;
				}
			}
		}
	}

	/**
	 * Returns the receipt, if the target has the key. Nobody writes the key on the
	 * source, so a copy is current if the key is still there after the watch has begun.
	 */
	private Optional<Entry> copy(Link from, Link to) {
		try (Copy copy = this.copier.take(from, this.key, to,
				List.of(this.reserved.layout(), this.reserved.guard(this.key)))) {
			if (copy == null || isGone(from)) {
				return Optional.empty();
			}
			Entry receipt = this.passage.receipt(List.of(this.key));
			return switch (copy.publish(this.key, false, this.passage.ledger(), receipt)) {
				case PUBLISHED -> Optional.of(receipt);
				case TAKEN -> Optional.of(this.passage.acknowledge(to, receipt.keys()));
				case MISSING, CHANGED -> Optional.empty();
			};
		}
	}

	private long requireGone() {
		if (!isGone(this.source)) {
			throw new ConcurrencyFailureException("The move was interrupted.");
		}
		return 0;
	}

	private boolean isGone(Link from) {
		return !from.exists(this.key);
	}

}
