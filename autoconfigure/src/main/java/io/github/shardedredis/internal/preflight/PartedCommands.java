package io.github.shardedredis.internal.preflight;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import redis.clients.jedis.BuilderFactory;
import redis.clients.jedis.Protocol;

import io.github.shardedredis.internal.layout.RingSpec;
import io.github.shardedredis.internal.routing.KeyShapes;
import io.github.shardedredis.internal.routing.RehearsalNote;
import io.github.shardedredis.internal.routing.TagAdvice;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.transport.Link;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.ring.HashRing;

/**
 * Turns the notes that all instances have made in a rehearsal into obstacles and
 * warnings.
 */
final class PartedCommands {

	/** A note lapses when no instance has run its command for so long. */
	private static final Duration MAX_AGE = Duration.ofDays(1);

	private static final Map<String, String> NAMES = Map.of("EVAL", "A script (EVAL)", "MULTI", "A transaction (MULTI)",
			"BUILT", "A script (EVAL) that builds a key", RehearsalNote.UNSEEN, "A script (EVALSHA) or a function");

	private final Map<String, RehearsalNote> notes = new ConcurrentSkipListMap<>();

	/**
	 * The keys of atomic commands that the target ring cures, and advice must not part.
	 */
	private final Queue<List<byte[]>> cured = new ConcurrentLinkedQueue<>();

	private final HashRing target;

	private final ReservedKeys reserved;

	PartedCommands(HashRing target, ReservedKeys reserved) {
		this.target = target;
		this.reserved = reserved;
	}

	/** Takes the notes on one shard. */
	void collect(Link shard) {
		long now = Replies.number(Replies.list(shard.call(Protocol.Command.TIME)).get(0));
		RehearsalNote
			.in(BuilderFactory.STRING_MAP.build(shard.call(Protocol.Command.HGETALL, this.reserved.progress())))
			.filter((note) -> note.seenAt() == 0 || now - note.seenAt() < MAX_AGE.toSeconds())
			.forEach(this::add);
	}

	private void add(RehearsalNote note) {
		if (note.keys().isEmpty() || !KeyShapes.shareATag(this.target, note.keys())) {
			this.notes.merge(note.command() + new KeyShapes(note.keys()).shapes(), note, PartedCommands::join);
		}
		else if (!copies(note)) {
			this.cured.add(note.keys());
		}
	}

	private static boolean copies(RehearsalNote note) {
		return note.command().endsWith(RehearsalNote.COPYING);
	}

	/** Keys that share an id in one call only do so by chance. */
	private static RehearsalNote join(RehearsalNote one, RehearsalNote other) {
		List<byte[]> keys = ((new KeyShapes(one.keys()).sharedId() == null) ? one : other).keys();
		return new RehearsalNote(one.command(), keys, one.count() + other.count(), one.seenAt());
	}

	List<String> obstacles() {
		List<RehearsalNote> atomic = pending().filter((note) -> !copies(note)).toList();
		List<List<byte[]>> commands = Stream
			.concat(atomic.stream().map(RehearsalNote::keys).filter((keys) -> !keys.isEmpty()), this.cured.stream())
			.toList();
		return atomic.stream()
			.map((note) -> note.keys().isEmpty() ? describeKeyless(note)
					: describe(note, TagAdvice.find(this.target, note.keys(), commands)))
			.toList();
	}

	/** Returns some warnings, followed by those about commands that will cost more. */
	List<String> withWarnings(List<String> others) {
		return Stream.concat(others.stream(), pending().filter(PartedCommands::copies)
			.map((note) -> finding(note)
					+ ", which share no hash tag, so it would copy its inputs between shards each time after the reshard. "
					+ "If they are large, give them one tag, by their names or by sharded.redis.tag-patterns."))
			.toList();
	}

	private Stream<RehearsalNote> pending() {
		return (RingSpec.owners(this.target).size() > 1) ? this.notes.values().stream() : Stream.empty();
	}

	private static String ran(RehearsalNote note) {
		return NAMES.getOrDefault(note.command(), note.command().replace(RehearsalNote.COPYING, "")) + " has run "
				+ ((note.count() == 1) ? "once" : note.count() + " times");
	}

	private static String finding(RehearsalNote note) {
		return ran(note) + " on keys like " + new KeyShapes(note.keys()).shapes();
	}

	private static String describeKeyless(RehearsalNote note) {
		return ran(note) + switch (note.command()) {
			case RehearsalNote.UNSEEN -> " without its text being known, which is refused on several shards. "
					+ "Load the script with scriptLoad on a sharded connection, or grant the user +function|list.";
			case "MULTI" -> " with a command that names no key, such as KEYS, which is refused on several shards. "
					+ "Send that command outside of it, or use executeOnShard.";
			default -> " without a key, which is refused on several shards. Declare its keys, or use executeOnShard.";
		};
	}

	private static String describe(RehearsalNote note, TagAdvice advice) {
		String finding = finding(note) + ", which share no hash tag, so it would be refused after the reshard. ";
		if (advice.patterns().isEmpty()) {
			return finding + "Give them one tag, by their names or by sharded.redis.tag-patterns.";
		}
		return finding + "Put " + advice.patterns().stream().collect(Collectors.joining("\", \"", "\"", "\""))
				+ " first in sharded.redis.tag-patterns"
				+ (advice.oneShard() ? ", which keeps all such keys on one shard." : ".");
	}

}
