package io.github.shardedredis.reshard;

import java.util.List;
import java.util.function.BiConsumer;

import io.github.shardedredis.shard.internal.ShardClient;
import io.github.shardedredis.shard.internal.Wire;
import io.github.shardedredis.topology.internal.LayoutRecord;
import io.github.shardedredis.topology.internal.ScanPage;
import io.github.shardedredis.topology.internal.Topology;

/**
 * Goes through all keys of one shard on a connection of its own. That never reconnects,
 * so a cursor cannot carry over to a restarted server, where it would skip keys.
 */
final class ShardScan {

	private static final List<Object> PAGE_SIZE = List.of("COUNT", 1000);

	private ShardScan() {
	}

	/** Gives the reader each page of keys, and the connection for further questions. */
	static void run(Topology topology, LayoutRecord record, ShardClient client, BiConsumer<Wire, List<byte[]>> reader) {
		Errands.run(topology, record, client, (wire) -> {
			ScanPage page = ScanPage.BEFORE_FIRST;
			while (!page.last()) {
				// Callers would wait behind a fence for as long as this connection lasts.
				Errands.requireCurrent(topology, record);
				page = ScanPage.of(wire.call(page.next(PAGE_SIZE)), topology.fleet().keys());
				reader.accept(wire, page.keys());
			}
			return page;
		});
	}

}
