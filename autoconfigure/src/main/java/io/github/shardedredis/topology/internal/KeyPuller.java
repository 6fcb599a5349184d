package io.github.shardedredis.topology.internal;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import org.apache.commons.codec.digest.MurmurHash3;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;

import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.shard.internal.Commands;
import io.github.shardedredis.shard.internal.Replies;
import io.github.shardedredis.shard.internal.ShardSession;

/**
 * Makes keys safe to use on their new owner while a reshard moves them. A key is safe for
 * good once it is gone from the old owner and its guard has been touched after that.
 */
final class KeyPuller {

	private static final int REMEMBERED_KEYS = 1 << 18;

	private static final int MAX_REMEMBERED_LENGTH = 256;

	private static final int LOCKS = 1 << 10;

	private final KeyMover mover;

	private final List<ReentrantLock> locks = Stream.generate(ReentrantLock::new).limit(LOCKS).toList();

	/** Some of the keys that are safe, each at the place that its hash gives. */
	private final AtomicReferenceArray<byte[]> safe = new AtomicReferenceArray<>(REMEMBERED_KEYS);

	KeyPuller(KeyMover mover) {
		this.mover = mover;
	}

	/**
	 * Runs a read wherever the key is, without moving it. Nobody writes a key until it is
	 * gone from its old owner, so a copy that was there all through the read is current.
	 * Returns the reply alone in a list, or nothing if the key must be pulled.
	 */
	List<@Nullable Object> readInPlace(Layout layout, byte[] key, CommandArguments read) {
		if (isSafe(key) || layout.isLost(layout.previousSlot(key))) {
			return List.of();
		}
		CommandArguments exists = Commands.of(Protocol.Command.EXISTS, key);
		for (int slot : new int[] { layout.slot(key), layout.previousSlot(key) }) {
			@Nullable Object[] replies = layout.session(slot).execute(List.of(exists, read, exists));
			if (Replies.number(replies[0]) == 1 && Replies.number(replies[2]) == 1) {
				return Collections.singletonList(replies[1]);
			}
		}
		return List.of();
	}

	private boolean isSafe(byte[] key) {
		return Arrays.equals(this.safe.get(place(key)), key);
	}

	void pull(Layout layout, List<byte[]> keys) {
		Map<List<Integer>, List<byte[]>> byRoute = keys.stream()
			.filter((key) -> !isSafe(key))
			.collect(Collectors.groupingBy((key) -> List.of(layout.previousSlot(key), layout.slot(key))));
		byRoute.forEach((route, group) -> {
			ShardSession source = layout.isLost(route.get(0)) ? null : layout.session(route.get(0));
			pull(source, layout.session(route.get(1)), group);
			group.stream()
				.filter((key) -> key.length <= MAX_REMEMBERED_LENGTH)
				.forEach((key) -> this.safe.set(place(key), key.clone()));
		});
	}

	private void pull(@Nullable ShardSession source, ShardSession target, List<byte[]> keys) {
		// Unlike the caller's command, a pull may be repeated.
		for (int attempt = 1;; attempt++) {
			try {
				if (source != null && Replies
					.number(source.execute(Commands.append(Commands.of(Protocol.Command.EXISTS), keys))) > 0) {
					moveInTurn(source, target, keys);
				}
				this.mover.touchGuards(target, keys);
				return;
			}
			catch (ShardUnavailableException ex) {
				if (attempt > 1) {
					throw new ShardUnavailableException(
							"The command was not sent, since its key could not be moved to its new owner: "
									+ ex.getMessage(),
							ex.getShard(), false, ex);
				}
			}
		}
	}

	/**
	 * Keeps all callers of one large key from fetching a copy each. Safety does not rest
	 * on the lock.
	 */
	private void moveInTurn(ShardSession source, ShardSession target, List<byte[]> keys) {
		ReentrantLock lock = this.locks.get(place(keys.get(0)) % LOCKS);
		try {
			if (!lock.tryLock() && !lock.tryLock(target.client().timeoutNanos(), TimeUnit.NANOSECONDS)) {
				throw target.client().notSent(new TimeoutException("another caller is still moving a key to it"));
			}
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			throw target.client().notSent(ex);
		}
		try {
			this.mover.move(source, target, keys);
		}
		finally {
			lock.unlock();
		}
	}

	private static int place(byte[] key) {
		return MurmurHash3.hash32x86(key) & (REMEMBERED_KEYS - 1);
	}

}
