package io.github.shardedredis.internal.migration;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.Layout;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.transfer.KeyMover;
import io.github.shardedredis.internal.transfer.SingleMove;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ShardUnavailableException;

/**
 * Makes keys safe to use on their new owner while a reshard moves them. A key is safe for
 * good once it is gone from the old owner and its guard has been touched after that.
 */
final class KeyPuller {

	private final ActiveLayout active;

	private final Layout layout;

	private final ReservedKeys reserved;

	private final Map<String, TagIndex> tags = new ConcurrentHashMap<>();

	private final Whereabouts whereabouts = new Whereabouts();

	KeyPuller(ActiveLayout active, ReservedKeys reserved) {
		this.active = active;
		this.layout = active.layout();
		this.reserved = reserved;
	}

	TagIndex tagsOn(String source) {
		return this.tags.computeIfAbsent(source,
				(name) -> new TagIndex(this.active, this.active.session(name), this.reserved));
	}

	Whereabouts whereabouts() {
		return this.whereabouts;
	}

	/** Returns the keys that could not be moved, each with why. */
	Map<ByteBuffer, RuntimeException> pull(List<byte[]> keys, Function<byte[], Intent> intents) {
		Map<ByteBuffer, RuntimeException> stuck = new LinkedHashMap<>();
		long start = System.nanoTime();
		keys.stream()
			.filter((key) -> !this.whereabouts.isPulled(key))
			.collect(Collectors.groupingBy((key) -> List.of(this.layout.previousOwner(key), this.layout.owner(key))))
			.forEach((route, group) -> {
				// Unlike the caller's command, a pull may be repeated.
				for (int attempt = 1; attempt <= 2; attempt++) {
					try {
						stuck.putAll(pull(this.layout.isLost(route.get(0)) ? null : this.active.session(route.get(0)),
								this.active.owner(group.get(0)), group, intents, start));
						return;
					}
					catch (ShardUnavailableException | JedisDataException ex) {
						if (attempt == 2) {
							fail(group, ex, stuck);
						}
					}
				}
			});
		return stuck;
	}

	private Map<ByteBuffer, RuntimeException> pull(@Nullable ShardSession source, ShardSession target,
			List<byte[]> keys, Function<byte[], Intent> intents, long start) {
		Map<ByteBuffer, RuntimeException> stuck = new LinkedHashMap<>();
		List<byte[]> present = (source != null) ? present(source, keys) : List.of();
		if (source != null) {
			List<SingleMove> singles = new ArrayList<>();
			try {
				this.active.mover().move(source, target, present, singles::add);
			}
			catch (JedisDataException ex) {
				// A full target still serves the keys that it has.
				fail(present(source, present), ex, stuck);
				singles.clear();
			}
			for (SingleMove single : singles) {
				try {
					if (single.isLarge() && intents.apply(single.key()) == Intent.DELETE) {
						throw single.unfinished();
					}
					single
						.runWithin(target.client().timeoutNanos() - (single.isLarge() ? System.nanoTime() - start : 0));
				}
				catch (ShardUnavailableException | JedisDataException ex) {
					fail(List.of(single.key()), ex, stuck);
				}
			}
		}
		List<byte[]> gone = keys.stream().filter((key) -> !stuck.containsKey(ByteBuffer.wrap(key))).toList();
		takeOver(source, target, gone,
				without(gone, present).stream().filter((key) -> intents.apply(key) == Intent.FIND).toList());
		return stuck;
	}

	/**
	 * Until the first confirmation, a source can step back to before it deleted or
	 * renamed a key. One that is only looked for, in vain, must then come back, as on one
	 * Redis. So it gets no receipt, and the next command asks the source again.
	 */
	private void takeOver(@Nullable ShardSession source, ShardSession target, List<byte[]> gone, List<byte[]> looks) {
		KeyMover mover = this.active.mover();
		List<byte[]> missing = (looks.isEmpty() || mover.hasConfirmed(target)) ? List.of()
				: without(looks, present(target, looks));
		List<byte[]> forGood = without(gone, missing);
		mover.takeOver(null, target, missing);
		mover.takeOver(source, target, forGood);
		forGood.forEach(this.whereabouts::notePulled);
	}

	private static List<byte[]> without(List<byte[]> keys, List<byte[]> others) {
		Set<ByteBuffer> excluded = others.stream().map(ByteBuffer::wrap).collect(Collectors.toSet());
		return keys.stream().filter((key) -> !excluded.contains(ByteBuffer.wrap(key))).toList();
	}

	private static List<byte[]> present(ShardSession shard, List<byte[]> keys) {
		@Nullable Object[] found = shard.askEach(Protocol.Command.EXISTS, keys);
		return IntStream.range(0, found.length)
			.filter((i) -> Replies.number(found[i]) > 0)
			.mapToObj(keys::get)
			.toList();
	}

	private static void fail(List<byte[]> keys, RuntimeException cause, Map<ByteBuffer, RuntimeException> stuck) {
		RuntimeException failure = (cause instanceof ShardUnavailableException unavailable)
				? new ShardUnavailableException(
						"The command was not sent, since its key could not be moved to its new owner: "
								+ cause.getMessage(),
						unavailable.getShard(), false, cause)
				: cause;
		keys.forEach((key) -> stuck.put(ByteBuffer.wrap(key), failure));
	}

}
