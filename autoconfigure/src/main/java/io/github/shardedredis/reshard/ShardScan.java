package io.github.shardedredis.reshard;

import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;

import io.github.shardedredis.shard.internal.ShardClient;
import io.github.shardedredis.shard.internal.Wire;
import io.github.shardedredis.topology.internal.LayoutRecord;
import io.github.shardedredis.topology.internal.ScanPage;
import io.github.shardedredis.topology.internal.Topology;
import io.github.shardedredis.topology.internal.Workers;

/**
 * Goes through all keys of one shard on a connection of its own. That never reconnects,
 * so a cursor cannot carry over to a restarted server, where it would skip keys.
 */
final class ShardScan {

	private static final List<Object> PAGE_SIZE = List.of("COUNT", 1000);

	/**
	 * More calls than this come from the application: a sweep makes a few for each batch.
	 */
	private static final long BUSY_CALLS_PER_SECOND = 4000;

	/**
	 * Beside a busy application, the scans of all shards together work for one part in so
	 * many of the time.
	 */
	private static final int BUSY_SHARE = 4;

	private static final long MAX_PAUSE_MILLIS = 500;

	private ShardScan() {
	}

	/** Gives the reader each page of keys, and the connection for further questions. */
	static void run(Topology topology, LayoutRecord record, ShardClient client, BiConsumer<Wire, List<byte[]>> reader) {
		Errands.run(topology, record, client, (wire) -> {
			ScanPage page = ScanPage.BEFORE_FIRST;
			while (!page.last()) {
				// Callers would wait behind a fence for as long as this connection lasts.
				Errands.requireCurrent(topology, record);
				long start = System.nanoTime();
				long calls = calls(topology);
				page = ScanPage.of(wire.call(page.next(PAGE_SIZE)), topology.fleet().keys());
				reader.accept(wire, page.keys());
				long took = System.nanoTime() - start;
				if (!page.last() && TimeUnit.SECONDS.toNanos(calls(topology) - calls) > took * BUSY_CALLS_PER_SECOND) {
					long pause = TimeUnit.NANOSECONDS.toMillis(took * (BUSY_SHARE * record.members().size() - 1));
					Workers.pause(Math.min(pause, MAX_PAUSE_MILLIS));
				}
			}
			return page;
		});
	}

	private static long calls(Topology topology) {
		return topology.fleet().clients().stream().mapToLong(ShardClient::calls).sum();
	}

}
