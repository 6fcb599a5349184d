package io.github.shardedredis.reshard;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

import redis.clients.jedis.Jedis;
import redis.clients.jedis.util.SafeEncoder;

/**
 * Values of every type, with all that a copy could lose.
 */
final class SampleValues {

	private static final String FILL = """
			local tag, count = KEYS[1], tonumber(ARGV[1])
			local stream = tag .. 'stream'
			redis.call('SET', tag .. 'empty', '')
			for i = 1, count do
				local text = i .. string.rep('\\255', i % 200)
				redis.call('APPEND', tag .. 'string', text)
				redis.call('HSET', tag .. 'hash', i, text)
				redis.call('RPUSH', tag .. 'list', text)
				redis.call('SADD', tag .. 'set', text)
				redis.call('ZADD', tag .. 'zset', i / 7, text)
				redis.call('XADD', stream, i .. '-18446744073709551615', 'f', text, 'f', '')
			end
			redis.call('ZADD', tag .. 'zset', '-inf', 'low', 'inf', 'high')
			redis.call('PEXPIRE', tag .. 'hash', 3600000)
			redis.call('XGROUP', 'CREATE', tag .. 'unused', 'g', '$', 'MKSTREAM')
			for _, group in ipairs({'', 'slow', 'idle'}) do redis.call('XGROUP', 'CREATE', stream, group, 0) end
			redis.call('XGROUP', 'CREATECONSUMER', stream, 'idle', 'waiting')""";

	private static final String LAST = "-18446744073709551615";

	private SampleValues() {
	}

	static Object fill(Jedis client, String tag, int count) {
		client.eval(FILL, 1, tag, Integer.toString(count));
		String stream = tag + "stream";
		send(client, "XREADGROUP", "GROUP", "", "one", "COUNT", "" + count / 2, "STREAMS", stream, ">");
		send(client, "XREADGROUP", "GROUP", "", "two", "COUNT", "3", "STREAMS", stream, ">");
		send(client, "XREADGROUP", "GROUP", "slow", "one", "COUNT", "8", "STREAMS", stream, ">");
		send(client, "XCLAIM", stream, "slow", "two", "0", 7 + LAST, "IDLE", "600000", "RETRYCOUNT", "9");
		send(client, "XACK", stream, "", 4 + LAST);
		send(client, "XTRIM", stream, "MINID", "3");
		return send(client, "XDEL", stream, 5 + LAST, count + LAST);
	}

	/** Returns what servers of all versions say alike. */
	static List<Object> content(Jedis client, String tag) {
		String stream = tag + "stream";
		List<Object> content = new ArrayList<>(List.of(client.get(tag + "empty"),
				ByteBuffer.wrap(client.get(SafeEncoder.encode(tag + "string"))), client.hgetAll(tag + "hash"),
				client.lrange(tag + "list", 0, -1), client.smembers(tag + "set"),
				client.zrangeWithScores(tag + "zset", 0, -1), client.pttl(tag + "list"),
				client.pttl(tag + "hash") > 60_000, send(client, "XRANGE", stream, "-", "+"),
				client.xlen(tag + "unused"), field(send(client, "XINFO", "STREAM", stream), "last-generated-id")));
		for (Object group : (List<?>) send(client, "XINFO", "GROUPS", stream)) {
			content.add(((List<?>) group).subList(0, 8));
			for (Object pending : (List<?>) send(client, "XPENDING", stream, (String) field(group, "name"), "-", "+",
					"99999")) {
				List<?> row = (List<?>) pending;
				content.add(List.of(row.get(0), row.get(1), (Long) row.get(2) >= 600_000, row.get(3)));
			}
		}
		return content;
	}

	/** Returns what Redis 7 added to streams. */
	static List<Object> counters(Jedis client, String tag) {
		Object info = send(client, "XINFO", "STREAM", tag + "stream");
		return List.of(field(info, "entries-added"), field(info, "max-deleted-entry-id"),
				send(client, "XINFO", "GROUPS", tag + "stream"), send(client, "XINFO", "GROUPS", tag + "unused"));
	}

	private static Object field(Object pairs, String name) {
		return ((List<?>) pairs).get(((List<?>) pairs).indexOf(name) + 1);
	}

	static Object send(Jedis client, String command, String... arguments) {
		return SafeEncoder.encodeObject(client.sendCommand(() -> SafeEncoder.encode(command), arguments));
	}

}
