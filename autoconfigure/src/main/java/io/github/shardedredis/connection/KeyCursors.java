package io.github.shardedredis.connection;

import java.util.List;

import org.apache.commons.codec.digest.MurmurHash3;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.util.SafeEncoder;

import io.github.shardedredis.shard.internal.Commands;
import io.github.shardedredis.shard.internal.Replies;
import io.github.shardedredis.shard.internal.ShardSession;

/**
 * Runs {@code HSCAN}, {@code SSCAN} and {@code ZSCAN}. A cursor means nothing to another
 * server, so its unused high bits name the shard that gave it, and a scan whose key has
 * moved starts again.
 */
final class KeyCursors {

	private static final int CURSOR_BITS = 44;

	private static final long CURSOR_MASK = (1L << CURSOR_BITS) - 1;

	private KeyCursors() {
	}

	static Object scan(Router router, Route route, CommandArguments command) {
		long given = cursor(command);
		return router.topology().route((layout) -> {
			ShardSession owner = router.planner().prepare(layout, route, command);
			long mark = ((long) MurmurHash3.hash32x86(SafeEncoder.encode(owner.name())) << CURSOR_BITS)
					& Long.MAX_VALUE;
			long cursor = ((given & ~CURSOR_MASK) == mark) ? given & CURSOR_MASK : 0;
			List<@Nullable Object> page = Replies.list(owner.execute(Commands.with(command, 2, cursor)));
			long next = Replies.number(page.get(0));
			page.set(0, Protocol.toByteArray((next != 0) ? mark | next : 0));
			return page;
		});
	}

	private static long cursor(CommandArguments command) {
		try {
			return Long.parseUnsignedLong(Commands.word(command, 2));
		}
		catch (NumberFormatException | IndexOutOfBoundsException ex) {
			throw new JedisDataException("ERR invalid cursor");
		}
	}

}
