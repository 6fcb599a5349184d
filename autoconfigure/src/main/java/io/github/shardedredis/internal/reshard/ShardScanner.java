package io.github.shardedredis.internal.reshard;

import java.util.List;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.exceptions.JedisConnectionException;

import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.shard.ScanPage;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.transport.ServerConnection;

/**
 * Goes through all keys of one shard on a connection of its own. A server may close that
 * while it is idle. The scan then goes on only if it finds the same process, since on a
 * restarted server its cursor would skip keys.
 */
public final class ShardScanner {

	private static final List<Object> PAGE_SIZE = List.of("COUNT", 1000);

	private static final long LOOK_UP_MILLIS = 20;

	private final ShardTasks tasks;

	private final LayoutRecord record;

	private final SweepRate sweepRate;

	private final Reader reader;

	private ScanPage page = ScanPage.BEFORE_FIRST;

	private @Nullable String process;

	private long parked;

	ShardScanner(ShardTasks tasks, LayoutRecord record, SweepRate sweepRate, Reader reader) {
		this.tasks = tasks;
		this.record = record;
		this.sweepRate = sweepRate;
		this.reader = reader;
	}

	/** Returns how many parked values it has passed over. */
	long run(String shard) {
		do {
			this.tasks.run(this.record, shard, (connection) -> resume(shard, connection));
		}
		while (!this.page.last());
		return this.parked;
	}

	/** Returns early if the connection is lost after at least one page. */
	private void resume(String shard, ServerConnection connection) {
		String found = connection.runId();
		if (this.process != null && !this.process.equals(found)) {
			throw new JedisConnectionException("it restarted during the scan");
		}
		this.process = found;
		for (boolean first = true; !this.page.last(); first = false) {
			// Callers would wait behind a fence for as long as this connection lasts.
			this.tasks.requireCurrent(this.record);
			long start = System.nanoTime();
			try {
				this.sweepRate.look(connection);
				this.page = this.page.readNext(connection, PAGE_SIZE, this.tasks.reserved());
			}
			catch (JedisConnectionException ex) {
				if (first || found == null) {
					throw ex;
				}
				return;
			}
			this.parked += this.page.parked();
			this.reader.read(shard, connection, this.page.keys());
			if (!this.page.last()) {
				rest(this.sweepRate.restMillis(System.nanoTime() - start));
			}
		}
	}

	/** Keeps no new fence waiting for the rest to end. */
	private void rest(long millis) {
		for (long left = millis; left > 0 && Waits.pause(Math.min(left, LOOK_UP_MILLIS)); left -= LOOK_UP_MILLIS) {
			this.tasks.requireCurrent(this.record);
		}
	}

	/** Works on the keys that a scan finds. */
	public interface Reader {

		/** Takes a page of keys, and the connection for further questions. */
		void read(String shard, ServerConnection connection, List<byte[]> keys);

	}

}
