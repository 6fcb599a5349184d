package io.github.shardedredis.internal.crossshard;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.ledger.Confirmation;
import io.github.shardedredis.internal.ledger.Entry;
import io.github.shardedredis.internal.ledger.Ledger;
import io.github.shardedredis.internal.session.Lease;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.internal.transport.Incarnation;
import io.github.shardedredis.shard.ShardUnavailableException;

/**
 * Keeps the originals of renamed values from filling their shard. Once they take too much
 * of it, a caller waits for its copy to be safe. If that fails for want of a replica,
 * further values for that target are refused, for as long as that replica counts.
 */
final class Crowding {

	private final LayoutTracker tracker;

	private final Ledger ledger;

	/** The server that lacks a replica, by the names of a source and a target. */
	private final Map<List<String>, Incarnation> stalled = new ConcurrentHashMap<>();

	private final MissingReplicas replicas = new MissingReplicas();

	Crowding(LayoutTracker tracker, ReservedKeys reserved) {
		this.tracker = tracker;
		this.ledger = Ledger.ofRenames(reserved);
	}

	/** The {@link LedgerKeeper} asks for any snapshot, once for all callers. */
	void releaseEarly(String source, Entry entry) {
		Failures.tryTo("let go of a renamed value early", () -> {
			ActiveLayout active = this.tracker.serving();
			ShardSession target = active.session(entry.peer());
			Confirmation confirmation = new Confirmation(target, entry.server(), false);
			if (await(confirmation, target)) {
				this.ledger.release(active.session(source), entry);
			}
			else if (confirmation.lacksReplica()) {
				this.stalled.put(List.of(source, target.name()), entry.server());
			}
		});
	}

	/** Comes before a renaming has changed anything. */
	void requireRoom(Lease source, ShardSession target) {
		List<String> route = List.of(source.shard(), target.name());
		Incarnation server = this.stalled.get(route);
		if (server != null && !this.replicas.isGivenUp(target.name()) && this.ledger.share(source, 0) >= Holding.FULL
				&& server.isSameAs(Incarnation.of(target))) {
			Confirmation confirmation = new Confirmation(target, server, false);
			if (!await(confirmation, target) && confirmation.lacksReplica()) {
				throw new ShardUnavailableException("RENAME was not sent. Shard '" + source.shard()
						+ "' has no room for more originals of values that a replica of shard " + target.client().node()
						+ " has yet to get. Bring that replica back, or wait five minutes, after which it no longer counts.",
						target.name(), false, null);
			}
		}
		this.stalled.remove(route);
	}

	private boolean await(Confirmation confirmation, ShardSession target) {
		boolean done = confirmation.await(target, target.client().timeoutNanos());
		this.replicas.note(target.name(), confirmation);
		return done;
	}

}
