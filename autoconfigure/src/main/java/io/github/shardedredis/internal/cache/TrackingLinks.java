package io.github.shardedredis.internal.cache;

import java.util.HashMap;
import java.util.Map;
import java.util.function.BiFunction;

import org.jspecify.annotations.Nullable;

import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.Handshake;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.threads.Demand;

/**
 * Keeps a link for each session of the layout in use, and none while the factory is
 * stopped.
 */
final class TrackingLinks {

	private final LayoutTracker tracker;

	private final BiFunction<ShardClient, @Nullable LayoutRecord, Handshake> handshakes;

	private final TrackingLink.Context context;

	/** Outlasts each shard's links, so that one that a reshard brings is kept up too. */
	private final Map<String, Demand> fills = new HashMap<>();

	private volatile Followed followed;

	TrackingLinks(LayoutTracker tracker, BiFunction<ShardClient, @Nullable LayoutRecord, Handshake> handshakes,
			TrackingLink.Context context) {
		this.tracker = tracker;
		this.handshakes = handshakes;
		this.context = context;
		this.followed = new Followed(tracker.current(), Map.of());
		follow();
	}

	/** Runs again on the thread that replaces the layout, so it must not wait. */
	@SuppressWarnings("FutureReturnValueIgnored") // a failure only turns the cache off
	private synchronized void follow() {
		ActiveLayout active = this.tracker.current();
		try {
			Map<String, TrackingLink> before = this.followed.links();
			Map<String, TrackingLink> after = new HashMap<>();
			if (active.refusal() == null) {
				for (ShardSession session : active.members()) {
					TrackingLink kept = before.get(session.name());
					after.put(session.name(),
							(kept != null && kept.tracking().session() == session) ? kept : start(session, active));
				}
			}
			before.forEach((shard, link) -> {
				if (after.get(shard) != link) {
					link.retire();
				}
			});
			this.followed = new Followed(active, after);
		}
		finally {
			active.replaced().thenRun(this::follow);
		}
	}

	/**
	 * The link shakes hands as the session's own connections do, so that a reshard cuts
	 * it before any key is written on another shard.
	 */
	private TrackingLink start(ShardSession session, ActiveLayout active) {
		TrackingLink link = new TrackingLink(session, this.handshakes.apply(session.client(), active.layout().record()),
				this.fills.computeIfAbsent(session.name(), (shard) -> new Demand(Fill.MAX_AGE)), this.context);
		link.start();
		return link;
	}

	/** Whether the links of earlier layouts have all been retired. */
	boolean areCurrent() {
		return this.followed.active() == this.tracker.current();
	}

	/** Returns the tracking under which a reply from this session can be kept, if any. */
	@Nullable Tracking trackingForFill(ShardSession session) {
		TrackingLink link = this.followed.links().get(session.name());
		if (link == null) {
			return null;
		}
		link.noteFill();
		Tracking tracking = link.tracking();
		return (tracking.session() == session) ? tracking : null;
	}

	void hurry() {
		this.followed.links().values().forEach(TrackingLink::hurry);
	}

	@Nullable String problem(String shard) {
		TrackingLink link = this.followed.links().get(shard);
		return (link != null) ? link.problem() : null;
	}

	private record Followed(ActiveLayout active, Map<String, TrackingLink> links) {
	}

}
