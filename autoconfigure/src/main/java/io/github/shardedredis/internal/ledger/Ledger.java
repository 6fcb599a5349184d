package io.github.shardedredis.internal.ledger;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.BuilderFactory;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.util.SafeEncoder;

import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Link;
import io.github.shardedredis.internal.transport.Replies;

/**
 * The hash in which a server lists the originals that it has parked, and its receipts for
 * the copies that it has taken. Each is written in one step with the keys that it names,
 * so a server that loses its last writes loses both or neither.
 */
public final class Ledger {

	private static final String PARKED = "p:";

	private static final String RECEIPT = "r:";

	/** How many values are parked. Every ledger has this field. */
	private static final String VALUES = "values";

	private static final int PAGE_SIZE = 100;

	/** Begins every script, and leaves it its own keys and arguments. */
	private static final String PRELUDE = """
			local ledger, record, scratch = table.remove(KEYS, 1), table.remove(KEYS, 1), table.remove(KEYS, 1)
			local last = tonumber(table.remove(ARGV, 1))
			if last and tonumber(redis.call('HMGET', record, 'epoch')[1] or 0) > last then return false end
			local function allowWhenFull() redis.call('UNLINK', scratch) end
			local function count(text, sign, values)
				local bytes = string.match(text, '^%S+ %S+ %S+ %S+ %S+ ([1-9]%d*)')
				if bytes then redis.call('HINCRBY', ledger, 'bytes', sign .. bytes) end
				return redis.call('HINCRBY', ledger, 'values', values)
			end
			local function add(field, text, values)
				if not redis.call('HMGET', ledger, field)[1] then count(text, '', values) end
				redis.call('HSET', ledger, field, text)
			end
			local function remove(field, values)
				local text = redis.call('HMGET', ledger, field)[1]
				return text and redis.call('HDEL', ledger, field) and count(text, '-', 0 - values)
			end
			local function receipt(id, text) add('r:' .. id, text, 0) end
			""";

	/** Unlike a deletion, a renaming emits no event that would end a session. */
	private static final String PARK = """
			allowWhenFull()
			local names, parked = {}, 0
			for i = 1, #KEYS, 2 do names[#names + 1] = KEYS[i] end
			if redis.call('EXISTS', unpack(names)) == 0 then return 0 end
			add(ARGV[1], ARGV[2], #names)
			for i = 1, #KEYS, 2 do
				local renamed = redis.pcall('RENAME', KEYS[i], KEYS[i + 1])
				if not renamed.err then
					parked = parked + 1
				elseif redis.call('EXISTS', KEYS[i]) == 1 then
					return renamed
				end
			end
			if ARGV[3] then remove(ARGV[3], 1) end
			return parked""";

	private static final String UNPARK = """
			allowWhenFull()
			for i = 1, #KEYS, 2 do
				if redis.call('EXISTS', KEYS[i]) == 1 and redis.call('EXISTS', KEYS[i + 1]) == 0 then
					redis.call('RENAME', KEYS[i], KEYS[i + 1])
				end
			end
			return 1""";

	private static final String NAME = """
			allowWhenFull()
			local found = redis.call('EXISTS', KEYS[1]) == 1
			if found and ARGV[2] == 'false' and redis.call('EXISTS', KEYS[2]) == 1 then return 'TAKEN' end
			if not remove(ARGV[1], 1) then return 'CHANGED' end
			if found then redis.call('RENAME', KEYS[1], KEYS[2]) end
			return found and 'PUBLISHED' or 'MISSING'""";

	/** Below 64 KB the server is not asked for its limit. */
	private static final String SHARE = """
			local held = redis.call('HMGET', ledger, 'bytes', 'values')
			local bytes = tonumber(held[1] or 0) - tonumber(ARGV[1])
			local info = bytes > 65536 and redis.pcall('INFO', 'memory')
			local limit = type(info) == 'string' and tonumber(string.match(info, '%smaxmemory:([1-9]%d*)') or '')
			return math.floor(100 * math.max(bytes / (limit or 2 ^ 31), tonumber(held[2] or 0) / 1e6))""";

	private static final String UPDATE = """
			allowWhenFull()
			if redis.call('HMGET', ledger, ARGV[2])[1] then add(ARGV[2], ARGV[3], 0) end
			""" + SHARE;

	private static final String RELEASE = """
			allowWhenFull()
			if KEYS[1] then redis.call('UNLINK', unpack(KEYS)) end
			return remove(ARGV[1], #KEYS) and 1 or 0""";

	private static final String MARK = """
			allowWhenFull()
			for i = 1, #ARGV, 2 do add(ARGV[i], ARGV[i + 1], 0) end
			return 1""";

	/** Only the counts and this mark are left in a ledger that lists nothing. */
	private static final String MARK_OR_DELETE = """
			allowWhenFull()
			add(ARGV[1], ARGV[2], 0)
			if redis.call('HLEN', ledger) == (redis.call('HMGET', ledger, 'bytes')[1] and 3 or 2) then redis.call('DEL', ledger) end
			return 1""";

	/** Aborts whatever watches a guard. */
	private static final String TOUCH = """
			allowWhenFull()
			for _, guard in ipairs(KEYS) do
				redis.call('SET', guard, '')
				redis.call('DEL', guard)
			end
			""";

	private final ReservedKeys reserved;

	private final byte[] name;

	private final String lastEpoch;

	private Ledger(ReservedKeys reserved, byte[] name, String lastEpoch) {
		this.reserved = reserved;
		this.name = name;
		this.lastEpoch = lastEpoch;
	}

	public static Ledger ofReshard(ReservedKeys reserved) {
		return new Ledger(reserved, reserved.ledger("reshard"), "");
	}

	public static Ledger ofRecovery(ReservedKeys reserved) {
		return new Ledger(reserved, reserved.ledger("recovery"), "");
	}

	public static Ledger ofRenames(ReservedKeys reserved) {
		return new Ledger(reserved, reserved.ledger("renames"), "");
	}

	/**
	 * Returns the same ledger, whose changes throw {@link StaleRouteException} on a
	 * server with a later record.
	 */
	public Ledger until(long epoch) {
		return new Ledger(this.reserved, this.name, Long.toString(epoch));
	}

	public byte[] name() {
		return this.name;
	}

	/** Returns a command whose script may use what {@link #PRELUDE} defines. */
	public CommandArguments script(String body, List<byte[]> keys, List<?> arguments) {
		List<byte[]> all = new ArrayList<>(List.of(this.name, this.reserved.layout(), this.reserved.scratch(0)));
		all.addAll(keys);
		return Commands.append(Commands.eval(PRELUDE + body, all, this.lastEpoch), arguments);
	}

	private Object run(Link server, String body, List<byte[]> keys, Object... arguments) {
		Object reply = server.call(script(body, keys, List.of(arguments)));
		if (reply == null) {
			throw new StaleRouteException();
		}
		return reply;
	}

	/** Parks those of the entry's keys that exist, and returns how many did. */
	public long park(Link source, Entry entry) {
		return park(source, entry, entry.keys()::get);
	}

	/** Parks those of the entry's keys that are parked under a former entry. */
	void parkAnew(Link source, Entry entry, Entry former) {
		List<ByteBuffer> held = former.keys().stream().map(ByteBuffer::wrap).toList();
		park(source, entry, (i) -> {
			int place = held.indexOf(ByteBuffer.wrap(entry.keys().get(i)));
			return (place >= 0) ? this.reserved.parked(former.id(), place) : this.reserved.parked(entry.id(), i);
		});
	}

	private long park(Link source, Entry entry, IntFunction<byte[]> presentName) {
		List<byte[]> pairs = new ArrayList<>();
		for (int i = 0; i < entry.keys().size(); i++) {
			Collections.addAll(pairs, presentName.apply(i), this.reserved.parked(entry.id(), i));
		}
		return Replies.number(run(source, PARK, pairs, PARKED + entry.id(), entry.text()));
	}

	/**
	 * Returns the command that parks one value, and answers 1 if it was there.
	 * @param former the entry under which the value is parked already, if any
	 */
	public CommandArguments parking(Entry entry, @Nullable Entry former) {
		return (former != null)
				? script(PARK, List.of(value(former), value(entry)),
						List.of(PARKED + entry.id(), entry.text(), PARKED + former.id()))
				: script(PARK, List.of(entry.keys().get(0), value(entry)), List.of(PARKED + entry.id(), entry.text()));
	}

	/** Returns where an entry's first original is parked. */
	public byte[] value(Entry entry) {
		return this.reserved.parked(entry.id(), 0);
	}

	/** Gives the chosen originals their names back, unless those are taken. */
	void unpark(Link source, Entry entry, Predicate<byte[]> chosen) {
		List<byte[]> pairs = new ArrayList<>();
		for (int i = 0; i < entry.keys().size(); i++) {
			if (chosen.test(entry.keys().get(i))) {
				Collections.addAll(pairs, this.reserved.parked(entry.id(), i), entry.keys().get(i));
			}
		}
		run(source, UNPARK, pairs);
		release(source, entry);
	}

	/** Gives one parked value a name on the server that it is on. */
	public Outcome name(Link source, Entry entry, byte[] key, boolean replace) {
		return Outcome.of(run(source, NAME, List.of(value(entry), key), PARKED + entry.id(), String.valueOf(replace)));
	}

	/** Rewrites the entry of a renamed value, and returns the others' {@link #share}. */
	public long update(Link source, Entry entry) {
		return Replies.number(run(source, UPDATE, List.of(), entry.bytes(), PARKED + entry.id(), entry.text()));
	}

	/**
	 * Returns the percentage of {@code maxmemory} that renamed values take, less some
	 * bytes, or of a million values if that is more. No limit counts as 2 GB.
	 */
	public long share(Link source, long except) {
		return Replies.number(run(source, SHARE, List.of(), except));
	}

	/** Deletes an entry with its originals, and returns whether it was there. */
	public boolean release(Link source, Entry entry) {
		return Replies.number(run(source, RELEASE, originals(Parked.of(entry)), PARKED + entry.id())) > 0;
	}

	/** Deletes entries with their originals. */
	public void release(Link source, List<Parked> entries) {
		inPages(entries, (page) -> Arrays.stream(source.execute(
				page.stream().map((entry) -> script(RELEASE, originals(entry), List.of(PARKED + entry.id()))).toList()))
			.forEach(Replies::orThrow));
	}

	private List<byte[]> originals(Parked entry) {
		return IntStream.range(0, entry.values()).mapToObj((i) -> this.reserved.parked(entry.id(), i)).toList();
	}

	public void dropReceipts(Link target, List<String> ids) {
		inPages(ids, (page) -> target
			.call(Commands.append(Commands.of(Protocol.Command.HDEL, (Object) this.name), fields(RECEIPT, page))));
	}

	private static <T> void inPages(List<T> items, Consumer<List<T>> action) {
		for (int from = 0; from < items.size(); from += PAGE_SIZE) {
			action.accept(items.subList(from, Math.min(items.size(), from + PAGE_SIZE)));
		}
	}

	/**
	 * Returns a command that aborts whatever watches these guards, and then runs more.
	 */
	public CommandArguments touching(List<byte[]> guards, String more, Object... arguments) {
		return script(TOUCH + more, guards, List.of(arguments));
	}

	/**
	 * Aborts a publication that has yet to arrive, and returns whether it has arrived.
	 */
	public boolean abort(Link target, Entry entry) {
		target.call(touching(List.of(guard(entry.id())), ""));
		return withoutReceipt(target, List.of(entry)).isEmpty();
	}

	/** Returns what a publication of one value watches. */
	public byte[] guard(String id) {
		return this.reserved.guard(SafeEncoder.encode(id));
	}

	/** Returns those of some parked entries for which their target has no receipt. */
	public List<Entry> withoutReceipt(Link target, List<Entry> parked) {
		return unlisted(target, RECEIPT, parked);
	}

	/** Returns those of some receipts for which their source has nothing parked. */
	public List<Entry> withoutOriginals(Link source, List<Entry> receipts) {
		return unlisted(source, PARKED, receipts);
	}

	private List<Entry> unlisted(Link server, String kind, List<Entry> entries) {
		if (entries.isEmpty()) {
			return entries;
		}
		List<@Nullable Object> found = Replies
			.list(server.call(reading(fields(kind, entries.stream().map(Entry::id).toList()))));
		return IntStream.range(0, entries.size()).filter((i) -> found.get(i) == null).mapToObj(entries::get).toList();
	}

	private static List<String> fields(String kind, List<String> ids) {
		return ids.stream().map(kind::concat).toList();
	}

	/** Gives the reader the parked entries, a page and a target at a time. */
	public void readParked(Link source, BiConsumer<String, List<Entry>> reader) {
		read(source, PARKED, reader);
	}

	/** Gives the reader the receipts, a page and a source at a time. */
	public void readReceipts(Link target, BiConsumer<String, List<Entry>> reader) {
		read(target, RECEIPT, reader);
	}

	private void read(Link server, String kind, BiConsumer<String, List<Entry>> reader) {
		String cursor = "0";
		do {
			List<@Nullable Object> page = Replies
				.list(server.call(Protocol.Command.HSCAN, this.name, cursor, "MATCH", kind + "*", "COUNT", PAGE_SIZE));
			cursor = Replies.text(page.get(0));
			BuilderFactory.STRING_MAP.build(page.get(1))
				.entrySet()
				.stream()
				.map((field) -> Entry.parse(field.getKey().substring(kind.length()), field.getValue()))
				.collect(Collectors.groupingBy(Entry::peer))
				.forEach(reader);
		}
		while (!"0".equals(cursor));
	}

	/** Returns the command whose reply is the count of parked values, and these marks. */
	public CommandArguments poll(String... marks) {
		return reading(Stream.concat(Stream.of(VALUES), Stream.of(marks)).toList());
	}

	CommandArguments reading(List<String> fields) {
		return Commands.append(Commands.of(Protocol.Command.HMGET, (Object) this.name), fields);
	}

	/** Sets fields that are no entries, each given as a name and a value. */
	void mark(Link server, Object... fields) {
		run(server, MARK, List.of(), fields);
	}

	/** Sets the only mark of this ledger, or deletes the ledger if it lists nothing. */
	public void markOrDelete(Link server, String mark, String value) {
		run(server, MARK_OR_DELETE, List.of(), mark, value);
	}

	/** Deletes the ledger, and all that it has parked. */
	public void purge(Link server) {
		readParked(server, (target, entries) -> release(server, entries.stream().map(Parked::of).toList()));
		server.call(Protocol.Command.UNLINK, (Object) this.name);
	}

	/**
	 * As much of an entry as its release needs.
	 *
	 * @param values how many keys it names
	 */
	public record Parked(String id, int values) {

		public static Parked of(Entry entry) {
			return new Parked(entry.id(), entry.keys().size());
		}

	}

}
