package io.github.shardedredis.internal.read;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;

import io.github.shardedredis.internal.cache.Fill;
import io.github.shardedredis.internal.cache.Miss;
import io.github.shardedredis.internal.cache.NearCache;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.transport.Commands;

/**
 * One {@code MGET} through the near cache, which asks the server only for what the cache
 * lacks. No other caller waits for it, since its own caller may wait for other shards.
 */
final class CachedValues {

	private static final Long ABSENT = -2L;

	private final @Nullable Object[] values;

	private final List<Integer> lacking = new ArrayList<>();

	private final Map<Integer, Fill> fills = new LinkedHashMap<>();

	private CachedValues(int keys) {
		this.values = new Object[keys];
	}

	static boolean suit(NearCache cache, CommandArguments command) {
		return command.getCommand() == Protocol.Command.MGET
				&& Commands.arguments(command).stream().anyMatch(cache::covers);
	}

	/** Returns the reply if the cache has every value, or else a {@link Miss}. */
	static Object hit(NearCache cache, CommandArguments command) {
		List<@Nullable Object> values = new ArrayList<>(command.size() - 1);
		for (int at = 1; at < command.size(); at++) {
			byte[] key = command.get(at).getRaw();
			Object value = cache.covers(key) ? cache.lookUpValue(key) : Miss.INSTANCE;
			if (value == Miss.INSTANCE) {
				return value;
			}
			values.add(value);
		}
		cache.count(values.size(), 0);
		return values.isEmpty() ? Miss.INSTANCE : values;
	}

	static ReadStep begin(NearCache cache, ShardSession holder, Question question) {
		List<byte[]> keys = Commands.arguments(question.read());
		CachedValues read = new CachedValues(keys.size());
		List<CommandArguments> commands = new ArrayList<>();
		CommandArguments rest = Commands.of(Protocol.Command.MGET);
		for (int i = 0; i < keys.size(); i++) {
			boolean covered = cache.covers(keys.get(i));
			read.values[i] = covered ? cache.lookUpValue(keys.get(i)) : Miss.INSTANCE;
			if (read.values[i] != Miss.INSTANCE) {
				cache.count(1, 0);
				continue;
			}
			cache.count(0, covered ? 1 : 0);
			read.lacking.add(i);
			rest.add(question.read().get(i + 1));
			Fill fill = covered
					? cache.beginFill(Commands.of(Protocol.Command.GET, (Object) keys.get(i)), holder, false) : null;
			if (fill != null) {
				read.fills.put(i, fill);
				commands.add(fill.timeToLive());
			}
		}
		commands.add(rest);
		return read.lacking.isEmpty() ? new ReadStep.Known(read.reply())
				: new ReadStep.Request(holder, commands, (replies) -> read.accept(question, replies));
	}

	private @Nullable Object accept(Question question, @Nullable Object[] replies) {
		try {
			Object answer = question.answer(replies, this.fills.size());
			if (!(answer instanceof List<?> found)) {
				return answer;
			}
			for (int i = 0; i < found.size(); i++) {
				this.values[this.lacking.get(i)] = found.get(i);
			}
			Iterator<@Nullable Object> timesToLive = Arrays.asList(replies).iterator();
			this.fills.forEach((i, fill) -> {
				Object timeToLive = timesToLive.next();
				// MGET also gives null for another type, on which GET must fail.
				if (this.values[i] != null || ABSENT.equals(timeToLive)) {
					fill.complete(timeToLive, this.values[i]);
				}
			});
			return reply();
		}
		finally {
			this.fills.values().forEach(Fill::abandon);
		}
	}

	private Object reply() {
		return new ArrayList<>(Arrays.asList(this.values));
	}

}
