package io.github.shardedredis.internal.discovery;

import java.util.function.Consumer;

import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.NodeList;
import io.github.shardedredis.internal.layout.RecordStore;
import io.github.shardedredis.internal.threads.Workers;

/**
 * The parts that ask the servers of one node list: the one in force, an edit of it, or
 * one with tokens.
 */
public record Inquiry(ServerQueries queries, LastContact contact, RecordGuard guard, Recovery recovery,
		Discovery discovery) {

	/**
	 * Builds them.
	 * @param adopter is given each later record that is found or written
	 */
	public static Inquiry of(NodeList nodes, RecordStore store, Workers workers, Consumer<LayoutRecord> adopter) {
		ServerQueries queries = new ServerQueries(nodes, store, workers);
		LastContact contact = new LastContact(store, queries);
		Backups backups = new Backups(nodes, store);
		Witnesses witnesses = new Witnesses(nodes, store, queries);
		RecordGuard guard = new RecordGuard(nodes, store, queries, contact, backups, witnesses, adopter);
		Recovery recovery = new Recovery(nodes, store, queries, guard, backups, witnesses, workers);
		return new Inquiry(queries, contact, guard, recovery,
				new Discovery(nodes, store, queries, contact, guard, recovery));
	}

}
