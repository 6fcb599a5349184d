package io.github.shardedredis.internal.migration;

import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.stream.Collectors;

import org.springframework.dao.DataAccessException;

import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.Layout;
import io.github.shardedredis.internal.routing.KeyShapes;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.topology.Phase;

/**
 * Holds a command back until its keys may be used on their owners. Behind a fence it
 * waits for the next layout and throws {@link StaleRouteException}, and while keys move
 * it has them pulled.
 */
public final class MovingKeys {

	private final ReservedKeys reserved;

	public MovingKeys(ReservedKeys reserved) {
		this.reserved = reserved;
	}

	/** Returns the owner of keys that share one, ready for any command on them. */
	public ShardSession readyOwner(ActiveLayout active, List<byte[]> keys) {
		return readyOwner(active, keys, (key) -> Intent.WRITE);
	}

	/** Returns the owner of keys that share one, ready for these intents only. */
	public ShardSession readyOwner(ActiveLayout active, List<byte[]> keys, Function<byte[], Intent> intents) {
		pull(active, keys, intents);
		return active.owner(keys.get(0));
	}

	public void pull(ActiveLayout active, List<byte[]> keys, Function<byte[], Intent> intents) {
		if (active.layout().isResharding()) {
			tryPull(active, keys.stream().filter(active.layout()::moves).toList(), intents).values()
				.forEach(Replies::orThrow);
		}
	}

	/** Whether moving keys are known to be ordinary keys of their new owner by now. */
	public boolean havePulled(ActiveLayout active, List<byte[]> keys) {
		for (byte[] key : keys) {
			if (!active.layout().mayMove(key) || !whereabouts(active).isPulled(key)) {
				return false;
			}
		}
		return true;
	}

	/** Returns those of some moving keys that may not be used, each with why. */
	public Map<ByteBuffer, RuntimeException> tryPull(ActiveLayout active, List<byte[]> keys,
			Function<byte[], Intent> intents) {
		Map<Boolean, List<byte[]>> byFreedom = keys.stream()
			.collect(Collectors.partitioningBy(active.layout()::mayMove));
		List<byte[]> fenced = byFreedom.getOrDefault(false, List.of());
		List<byte[]> free = byFreedom.getOrDefault(true, List.of());
		Map<ByteBuffer, RuntimeException> stuck = new LinkedHashMap<>();
		try {
			if (!fenced.isEmpty()) {
				throw awaitFence(active, fenced);
			}
		}
		catch (ShardUnavailableException ex) {
			fenced.forEach((key) -> stuck.put(ByteBuffer.wrap(key), ex));
		}
		if (!free.isEmpty()) {
			stuck.putAll(puller(active).pull(free, intents));
		}
		return stuck;
	}

	/**
	 * No fence ends while one of the owners is down, so then there is nothing to wait
	 * for.
	 */
	private static DataAccessException awaitFence(ActiveLayout active, List<byte[]> keys) {
		Layout layout = active.layout();
		for (byte[] key : keys) {
			active.owner(key).client().requireAvailable();
			if (!layout.isLost(layout.previousOwner(key))) {
				active.session(layout.previousOwner(key)).client().requireAvailable();
			}
		}
		return awaitFence(active, active.owner(keys.get(0)));
	}

	/**
	 * A list of all keys could miss some, or have too many, until a fence has settled
	 * them.
	 */
	public static void requireSettled(ActiveLayout active) {
		for (ShardSession member : active.layout().isResharding() ? active.members() : List.<ShardSession>of()) {
			Layout layout = active.layout();
			if ((layout.phase() == Phase.FENCING) ? !layout.isSettled(member.name())
					: !layout.isPinned(member.name())) {
				throw awaitFence(active, member);
			}
		}
	}

	/** Pulls all keys that share a hash tag with one of these. */
	public void pullTags(ActiveLayout active, List<byte[]> keys, Intent intent) {
		Layout layout = active.layout();
		if (!layout.isResharding() || (!layout.ring().hashTags() && layout.ring().tagPatterns().isEmpty())) {
			return;
		}
		boolean sameTags = layout.previous().hashTags() == layout.ring().hashTags()
				&& layout.previous().placement() == layout.ring().placement()
				&& layout.previous().tagPatterns().equals(layout.ring().tagPatterns());
		for (byte[] key : keys) {
			byte[] tag = KeyShapes.hashedPart(layout.ring(), key);
			ShardSession target = readyOwner(active, List.of(key, tag), (any) -> intent);
			for (String source : sameTags ? List.of(layout.previousOwner(key)) : layout.live()) {
				if (source.equals(target.name()) || layout.isLost(source)) {
					continue;
				}
				if (layout.phase() == Phase.FENCING || !layout.isPinned(source) || !layout.isPinned(target.name())) {
					throw awaitFence(active, target);
				}
				puller(active).tagsOn(source).pull(tag, target, (tagged) -> pull(active, tagged, (any) -> intent));
			}
		}
	}

	public Whereabouts whereabouts(ActiveLayout active) {
		return puller(active).whereabouts();
	}

	/** Waits until the layout is replaced, and returns what to throw. */
	public static DataAccessException awaitFence(ActiveLayout active, ShardSession owner) {
		try {
			active.replaced().get(owner.client().timeoutNanos(), TimeUnit.NANOSECONDS);
			return new StaleRouteException();
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			return owner.client().notSent(ex);
		}
		catch (ExecutionException | TimeoutException ex) {
			return owner.client()
				.notSent(new TimeoutException(
						"the key is changing owner, and the reshard is still closing connections of the old layout. See the reshard's status"));
		}
	}

	private KeyPuller puller(ActiveLayout active) {
		return active.attachment(KeyPuller.class, (same) -> new KeyPuller(active, this.reserved));
	}

}
