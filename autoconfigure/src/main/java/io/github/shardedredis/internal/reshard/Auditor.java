package io.github.shardedredis.internal.reshard;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Stream;

import io.github.shardedredis.internal.layout.Layout;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.reshard.AuditReport;
import io.github.shardedredis.reshard.AuditReport.ShardAudit;

/**
 * Finds, by a scan of every key, those on a shard that does not own them.
 */
public final class Auditor {

	public static final int MAX_EXAMPLES = 10;

	private final ShardTasks tasks;

	private final Layout layout;

	public Auditor(ShardTasks tasks, Layout layout) {
		this.tasks = tasks;
		this.layout = layout;
	}

	public AuditReport audit(List<String> shards, boolean deleting) {
		return audit(shards, deleting, (shard, connection, keys) -> {
		});
	}

	/** Gives the reader the keys that are in their place. */
	public AuditReport audit(List<String> shards, boolean deleting, ShardScanner.Reader reader) {
		Map<String, ShardAudit> findings = new ConcurrentSkipListMap<>();
		ShardScanner.Reader counter = (shard, connection, page) -> {
			if (Thread.currentThread().isInterrupted()) {
				throw new CancellationException("The application is stopping");
			}
			List<byte[]> owned = new ArrayList<>();
			List<byte[]> strays = new ArrayList<>();
			page.forEach((key) -> (belongsOn(shard, key) ? owned : strays).add(key));
			findings.merge(shard, new ShardAudit(shard, page.size(), strays.size(),
					strays.stream().limit(MAX_EXAMPLES).map(Replies::printable).toList(), 0), Auditor::sum);
			if (deleting && !strays.isEmpty()) {
				connection.call(this.tasks.reserved().quietRemoval(strays));
			}
			reader.read(shard, connection, owned);
		};
		this.tasks.forEach(shards, (shard) -> {
			long parked = new ShardScanner(this.tasks, this.layout.requiredRecord(), new SweepRate(shards.size()),
					counter)
				.run(shard);
			findings.merge(shard, new ShardAudit(shard, 0, 0, List.of(), parked), Auditor::sum);
		});
		return new AuditReport(List.copyOf(findings.values()), deleting);
	}

	private boolean belongsOn(String shard, byte[] key) {
		return this.layout.owner(key).equals(shard) || this.layout.previousOwner(key).equals(shard);
	}

	private static ShardAudit sum(ShardAudit one, ShardAudit other) {
		return new ShardAudit(one.shard(), one.keys() + other.keys(), one.misplaced() + other.misplaced(),
				Stream.concat(one.examples().stream(), other.examples().stream()).limit(MAX_EXAMPLES).toList(),
				one.parked() + other.parked());
	}

}
