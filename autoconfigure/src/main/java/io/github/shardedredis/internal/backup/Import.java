package io.github.shardedredis.internal.backup;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.function.Consumer;
import java.util.stream.Collectors;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.Protocol;

import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.ledger.Outcome;
import io.github.shardedredis.internal.session.Lease;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.Handshake;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.shard.ScanPage;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.threads.Workers;
import io.github.shardedredis.internal.transfer.ValueCopier;
import io.github.shardedredis.internal.transport.ByteText;
import io.github.shardedredis.internal.transport.Link;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ShardNode;
import io.github.shardedredis.shard.ShardState;
import io.github.shardedredis.topology.LayoutException;
import io.github.shardedredis.topology.LayoutOptions;

/**
 * Copies the keys of a server outside the ring to their owners. Each key appears whole or
 * not at all, and the source is only read, so it can be repeated.
 */
public final class Import {

	private static final int PAGE_SIZE = 1000;

	private static final int MAX_WARNINGS = 10;

	private static final ReservedKeys USUALLY_RESERVED = new ReservedKeys(LayoutOptions.DEFAULTS.keyPrefix());

	private final LayoutTracker tracker;

	private final ReservedKeys reserved;

	private final Workers workers;

	private final ImportOptions options;

	private final Consumer<ImportReport> listener;

	private final ValueCopier copier;

	private final List<String> warnings = new ArrayList<>();

	private long added;

	private long replaced;

	private long kept;

	private long failed;

	public Import(LayoutTracker tracker, ReservedKeys reserved, Workers workers, ImportOptions options,
			Consumer<ImportReport> listener) {
		this.tracker = tracker;
		this.reserved = reserved;
		this.workers = workers;
		this.options = options;
		this.listener = listener;
		this.copier = new ValueCopier(reserved);
	}

	public ImportReport from(ShardNode node) {
		try (ShardClient client = new ShardClient(node, this.workers)) {
			ShardSession source = new ShardSession(client, Handshake.naming("sharded-redis-import"));
			// One connection, since a cursor means nothing after a restart.
			try (Lease scan = source.lease()) {
				Map<String, String> info = scan.info();
				inspect(node, info);
				// A cluster's node takes no script on keys of several slots.
				copyAll(source, scan, "1".equals(info.get("cluster_enabled")) ? 1 : PAGE_SIZE);
			}
			return report();
		}
	}

	private void inspect(ShardNode node, Map<String, String> info) {
		int database = node.clientConfig().getDatabase();
		String runId = info.get("run_id");
		for (ShardSession shard : stable(this.tracker.serving()).members()) {
			if (runId != null && shard.client().state() == ShardState.UP && runId.equals(shard.runId())
					&& shard.client().node().clientConfig().getDatabase() == database) {
				throw new IllegalArgumentException("The source is the ring's own shard " + shard.client().node()
						+ ". Load the snapshot on a spare server, and import that.");
			}
		}
		List<String> others = info.keySet()
			.stream()
			.filter((field) -> field.matches("db\\d+") && !field.equals("db" + database))
			.toList();
		if (!others.isEmpty()) {
			this.warnings.add("The source also has keys in " + others
					+ ". To import one, end the URL with its number, as in /1.");
		}
	}

	private void copyAll(ShardSession source, Link scan, int batchSize) {
		List<Object> matching = List.of("MATCH", ByteText.parse(this.options.pattern()), "COUNT", PAGE_SIZE);
		long parked = 0;
		for (ScanPage page = ScanPage.BEFORE_FIRST; !page.last();) {
			page = page.readNext(scan, matching, this.reserved);
			parked += page.parked();
			List<byte[]> keys = page.keys().stream().filter((key) -> !USUALLY_RESERVED.contains(key)).toList();
			for (int from = 0; from < keys.size(); from += batchSize) {
				List<byte[]> batch = keys.subList(from, Math.min(keys.size(), from + batchSize));
				this.tracker.run((active) -> copyToOwners(source, stable(active), batch));
			}
			this.listener.accept(report());
		}
		if (parked > 0) {
			this.warnings.add("The source was giving " + parked
					+ " keys to other shards, and has them under hidden names. Import those shards' snapshots too.");
		}
	}

	private ActiveLayout copyToOwners(ShardSession source, ActiveLayout active, List<byte[]> batch) {
		batch.stream().collect(Collectors.groupingBy(active::owner)).forEach((owner, keys) -> {
			if (Thread.currentThread().isInterrupted()) {
				throw new CancellationException("Interrupted. Repeat the import to finish it.");
			}
			copy(source, owner, keys);
		});
		return active;
	}

	private void copy(ShardSession source, ShardSession owner, List<byte[]> keys) {
		@Nullable Object[] exists = owner.askEach(Protocol.Command.EXISTS, keys);
		List<byte[]> absent = new ArrayList<>();
		List<byte[]> present = new ArrayList<>();
		for (int i = 0; i < exists.length; i++) {
			((Replies.number(exists[i]) > 0) ? present : absent).add(keys.get(i));
		}
		this.added += write(source, owner, absent);
		if (this.options.replace()) {
			this.replaced += write(source, owner, present);
		}
		else {
			this.kept += present.size();
		}
	}

	private long write(ShardSession source, ShardSession owner, List<byte[]> keys) {
		if (this.options.dryRun()) {
			return keys.size();
		}
		List<Outcome> outcomes = this.copier.copyAll(source, keys, owner, this.options.replace(), this::fail);
		this.kept += Collections.frequency(outcomes, Outcome.TAKEN);
		return Collections.frequency(outcomes, Outcome.PUBLISHED);
	}

	/** Goes on, or no repetition would get past a key that its owner cannot hold. */
	private void fail(byte[] key, RuntimeException cause) {
		if (this.failed++ < MAX_WARNINGS) {
			this.warnings.add("'" + Replies.printable(key) + "' was not copied: " + cause.getMessage());
		}
	}

	private static ActiveLayout stable(ActiveLayout active) {
		if (active.layout().isResharding()) {
			throw new LayoutException("A reshard is running.", "Repeat the import once it has ended.");
		}
		return active;
	}

	private ImportReport report() {
		return new ImportReport(this.added, this.replaced, this.kept, this.failed, List.copyOf(this.warnings));
	}

}
