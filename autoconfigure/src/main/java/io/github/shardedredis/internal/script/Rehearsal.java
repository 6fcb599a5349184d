package io.github.shardedredis.internal.script;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;

import io.github.shardedredis.internal.dispatch.Targets;
import io.github.shardedredis.internal.layout.Layout;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.layout.RingSpec;
import io.github.shardedredis.internal.routing.KeyShapes;
import io.github.shardedredis.internal.routing.Planner;
import io.github.shardedredis.internal.routing.RehearsalNote;
import io.github.shardedredis.internal.routing.Route;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.threads.BackgroundTask;
import io.github.shardedredis.internal.threads.Workers;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.ring.HashRing;

/**
 * While a reshard is pending, notes the atomic and the storing commands whose keys are
 * together only by chance, and shares the notes with whichever instance makes the plan.
 */
public final class Rehearsal {

	/** Further kinds are noted once these have been shared. */
	private static final int MAX_UNSHARED = 256;

	private static final int MAX_KEYS = 8;

	private static final Duration INTERVAL = Duration.ofSeconds(1);

	/** The deletion lets the rest run on a full server. */
	private static final String SHARE = RehearsalNote.WRITER + """
			redis.call('DEL', KEYS[2])
			note(redis.call, KEYS[1], ARGV[1], ARGV[2], ARGV[3], {unpack(ARGV, 4)})""";

	private final Map<String, RehearsalNote> unshared = new ConcurrentHashMap<>();

	private final BackgroundTask sharing;

	private final LayoutTracker tracker;

	private final ReservedKeys reserved;

	public Rehearsal(LayoutTracker tracker, ReservedKeys reserved, Workers workers) {
		this.tracker = tracker;
		this.reserved = reserved;
		this.sharing = new BackgroundTask(workers, () -> List.copyOf(this.unshared.keySet()).forEach(this::share));
		workers.repeat(() -> INTERVAL, this::shareIfDue);
	}

	/** Returns the ring to rehearse, if a reshard to several shards is pending. */
	@Nullable HashRing target(Layout layout) {
		HashRing configured = this.tracker.configuredRing();
		boolean pending = !layout.ring().placesLike(configured) && !layout.isResharding() && layout.record() != null;
		return (pending && RingSpec.owners(configured).size() > 1) ? configured : null;
	}

	/** Looks at a command that has been planned. */
	public void observe(Layout layout, Planner planner, Route route, CommandArguments command) {
		boolean stores = route.kind() == Route.Kind.STORE || route.kind() == Route.Kind.SORT;
		HashRing target = (stores || route.kind() == Route.Kind.NAMED_SHARD || route.isAtomic(command)) ? target(layout)
				: null;
		if (target == null) {
			return;
		}
		List<byte[]> keys = (route.kind() == Route.Kind.NAMED_SHARD) ? List.of() : planner.keys(layout, route, command);
		String name = Commands.word(command, 0).replace("EVALSHA", "EVAL");
		if (keys.isEmpty() ? planner.shard() == null : !KeyShapes.shareATag(target, keys)) {
			note(target, stores ? name + RehearsalNote.COPYING : name, keys);
		}
		if (route.kind() == Route.Kind.SORT) {
			List<byte[]> together = new ArrayList<>(planner.patternKeys(layout, route, command));
			together.add(0, command.get(route.destination(command)).getRaw());
			if (!KeyShapes.shareATag(target, together)) {
				note(target, name, together);
			}
		}
	}

	/**
	 * Looks at a transaction that is about to run.
	 * @param needsOneShard whether it holds a command that several shards would refuse
	 */
	public void observeTransaction(Layout layout, List<byte[]> keys, boolean needsOneShard) {
		HashRing target = target(layout);
		if (target != null && !KeyShapes.shareATag(target, keys)) {
			note(target, "MULTI", keys);
		}
		if (target != null && needsOneShard) {
			note(target, "MULTI", List.of());
		}
	}

	void observeUnseenScript(Layout layout) {
		HashRing target = target(layout);
		if (target != null) {
			note(target, RehearsalNote.UNSEEN, List.of());
		}
	}

	private void note(HashRing target, String command, List<byte[]> keys) {
		Set<ByteBuffer> tags = new HashSet<>();
		List<byte[]> example = keys.stream()
			.filter((key) -> tags.add(ByteBuffer.wrap(KeyShapes.hashedPart(target, key))))
			.limit(MAX_KEYS)
			.map(byte[]::clone)
			.toList();
		KeyShapes shapes = new KeyShapes(example);
		add(command + shapes.shapes() + (shapes.sharedId() != null), new RehearsalNote(command, example, 1, 0));
		shareIfDue();
	}

	private void add(String kind, RehearsalNote note) {
		if (this.unshared.size() < MAX_UNSHARED || this.unshared.containsKey(kind)) {
			this.unshared.merge(kind, note,
					(held, more) -> new RehearsalNote(held.command(), held.keys(), held.count() + more.count(), 0));
		}
	}

	private void shareIfDue() {
		if (!this.unshared.isEmpty()) {
			this.sharing.startIfDue(INTERVAL);
		}
	}

	private void share(String kind) {
		RehearsalNote note = Objects.requireNonNull(this.unshared.remove(kind));
		CommandArguments write = Commands.append(Commands.eval(SHARE,
				List.of(this.reserved.progress(), this.reserved.scratch(0)), kind, note.count(), note.command()),
				note.keys());
		if (!Failures.tryTo("share a note of the rehearsal", () -> this.tracker
			.run((active) -> (target(active.layout()) != null) ? new Targets(active, null).any().call(write) : null))) {
			add(kind, note);
		}
	}

}
