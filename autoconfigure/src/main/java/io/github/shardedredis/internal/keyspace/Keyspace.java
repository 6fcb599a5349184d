package io.github.shardedredis.internal.keyspace;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisAccessControlException;

import io.github.shardedredis.internal.dispatch.Scatter;
import io.github.shardedredis.internal.dispatch.Targets;
import io.github.shardedredis.internal.ledger.Ledger;
import io.github.shardedredis.internal.migration.MovingKeys;
import io.github.shardedredis.internal.routing.Plan;
import io.github.shardedredis.internal.routing.RoutingErrors;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.shard.ScanPage;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Replies;

/**
 * Commands on all keys. They leave out the library's own, and fail if any shard does.
 */
public record Keyspace(Targets targets, ReservedKeys reserved) {

	private static final String FLUSH = """
			local kept = {}
			for i, key in ipairs(KEYS) do kept[i] = redis.call('HGETALL', key) end
			local reply = redis.call(unpack(ARGV))
			for i, key in ipairs(KEYS) do
				for at = 1, #kept[i], 2 do redis.call('HSET', key, kept[i][at], kept[i][at + 1]) end
			end
			return reply""";

	private static final String SIZE = "return redis.call('DBSIZE') - redis.call('EXISTS', unpack(KEYS))";

	private static final String RANDOM_KEY = """
			local own = {}
			for _, key in ipairs(KEYS) do own[key] = true end
			for draw = 1, tonumber(ARGV[1]) do
				local key = redis.call('RANDOMKEY')
				if not key or (not own[key] and string.sub(key, 1, #ARGV[2]) ~= ARGV[2]) then return key end
			end""";

	/** How often a key is drawn anew because it was one of the library's own. */
	private static final int MAX_DRAWS = 100;

	public Object keys(CommandArguments command) {
		MovingKeys.requireSettled(this.targets.active());
		List<byte[]> keys = new ArrayList<>();
		List<ShardSession> sessions = this.targets.sessions();
		boolean distinct = this.targets.passes() == 1;
		for (int pass = 0; pass < this.targets.passes(); pass++) {
			List<@Nullable Object> replies = this.targets.send(command);
			for (int i = 0; i < replies.size(); i++) {
				String holder = sessions.get(i).name();
				for (byte[] key : Replies.byteList(replies.get(i))) {
					if (!this.reserved.contains(key) && this.targets.counts(pass, holder, key)) {
						keys.add(key);
						distinct = distinct && this.targets.layout().owner(key).equals(holder);
					}
				}
			}
		}
		// A set is slow to build, and only a moving or misplaced key comes twice.
		return distinct ? keys
				: keys.stream()
					.map(ByteBuffer::wrap)
					.distinct()
					.map(ByteBuffer::array)
					.collect(Collectors.toCollection(ArrayList::new));
	}

	/**
	 * Each shard's questions go together, so that no parked value comes or goes between.
	 */
	public long[] sizes() {
		List<CommandArguments> questions = List.of(Commands.of(Protocol.Command.DBSIZE),
				Commands.onKeys(Protocol.Command.EXISTS, ownKeys()), Ledger.ofReshard(this.reserved).poll(),
				Ledger.ofRenames(this.reserved).poll());
		List<ShardSession> sessions = this.targets.sessions();
		sessions.forEach((session) -> session.client().requireAvailable());
		Iterator<@Nullable Object> replies = Arrays.asList(Scatter.send(this.targets.active(),
				sessions.stream()
					.flatMap((session) -> questions.stream().map((question) -> new Plan.Send(session.name(), question)))
					.toList()))
			.iterator();
		long[] sizes = new long[sessions.size()];
		Arrays.setAll(sizes, (i) -> Math.max(0,
				Replies.number(replies.next()) - own(replies.next()) - own(replies.next()) - own(replies.next())));
		return sizes;
	}

	private List<byte[]> ownKeys() {
		return List.of(this.reserved.layout(), this.reserved.progress(), this.reserved.scripts(),
				Ledger.ofReshard(this.reserved).name(), Ledger.ofRenames(this.reserved).name());
	}

	/** Without the record, the user need not have access to the library's keys. */
	private long own(@Nullable Object reply) {
		if (reply instanceof JedisAccessControlException && this.targets.layout().record() == null) {
			return 0;
		}
		Object count = (reply instanceof List<?> fields) ? fields.get(0) : reply;
		return (count != null) ? Replies.number(count) : 0;
	}

	/**
	 * Picks a shard by its number of keys, so that every key is as likely as any other.
	 */
	public @Nullable Object randomKey(CommandArguments command) {
		long[] sizes = sizes();
		for (long total = Arrays.stream(sizes).sum(); total > 0; total = Arrays.stream(sizes).sum()) {
			int shard = 0;
			for (long pick = ThreadLocalRandom.current().nextLong(total); pick >= sizes[shard]; shard++) {
				pick -= sizes[shard];
			}
			for (int draw = 0; draw < MAX_DRAWS; draw++) {
				if (this.targets.sessions().get(shard).call(command) instanceof byte[] key
						&& !this.reserved.contains(key)) {
					return key;
				}
			}
			byte[] first = firstKey(this.targets.sessions().get(shard));
			if (first != null) {
				return first;
			}
			sizes[shard] = 0;
		}
		return null;
	}

	private byte @Nullable [] firstKey(ShardSession shard) {
		ScanPage page = ScanPage.BEFORE_FIRST;
		while (page.keys().isEmpty() && !page.last()) {
			page = page.readNext(shard, List.of("COUNT", MAX_DRAWS), this.reserved);
		}
		return page.keys().isEmpty() ? null : page.keys().get(0);
	}

	public @Nullable Object flush(CommandArguments command) {
		return this.targets.change(sparingOwnKeys(command));
	}

	private CommandArguments sparingOwnKeys(CommandArguments command) {
		if (this.targets.layout().isResharding()) {
			throw RoutingErrors.refused(Commands.word(command, 0),
					"A reshard is running, and a key on the move would survive. Wait until it has ended");
		}
		if (this.targets.layout().record() == null) {
			return command;
		}
		CommandArguments script = Commands.eval(FLUSH, List.of(this.reserved.layout(), this.reserved.scripts()));
		command.forEach(script::add);
		return script;
	}

	/**
	 * Returns what a transaction sends for a command, in which no step can follow a
	 * reply.
	 */
	public CommandArguments inOneStep(CommandArguments command) {
		boolean plain = command.size() > 1 || this.targets.layout().record() == null;
		return switch (Commands.word(command, 0)) {
			case "FLUSHALL", "FLUSHDB" -> sparingOwnKeys(command);
			case "DBSIZE" -> plain ? command : Commands.eval(SIZE, ownKeys());
			case "RANDOMKEY" ->
				plain ? command : Commands.eval(RANDOM_KEY, ownKeys(), MAX_DRAWS, this.reserved.prefix() + "scratch:");
			default -> command;
		};
	}

	public Object withoutOwnKeys(@Nullable Object keys) {
		return Replies.byteList(keys)
			.stream()
			.filter((key) -> !this.reserved.contains(key))
			.collect(Collectors.toCollection(ArrayList::new));
	}

}
