package io.github.shardedredis.internal.preflight;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.search.SearchProtocol.SearchCommand;
import redis.clients.jedis.timeseries.TimeSeriesProtocol.TimeSeriesCommand;

import io.github.shardedredis.internal.reshard.Auditor;
import io.github.shardedredis.internal.transfer.TimeSeries;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.internal.transport.ServerConnection;

/**
 * Finds what modules keep beside a key, and a move would leave behind: a search index
 * that its new shard lacks, and the compaction rules of a time series. It is told of
 * every shard first, and then of the keys.
 */
final class ModuleState {

	private static final Pattern CREATIONS = Pattern
		.compile("cmdstat_(?:ft\\.create|ts\\.createrule):calls=(\\d+).*failed_calls=(\\d+)", Pattern.CASE_INSENSITIVE);

	private final Map<String, Set<String>> indexesByShard = new ConcurrentHashMap<>();

	private final Set<String> shardsWithSeries = ConcurrentHashMap.newKeySet();

	private final Set<String> missingIndexes = new ConcurrentSkipListSet<>();

	private final Map<String, Long> creationsByShard = new ConcurrentHashMap<>();

	private final Set<String> changed = new ConcurrentSkipListSet<>();

	private final List<String> compacted = new ArrayList<>();

	/**
	 * Redis 8 comes with both modules, so a denial alone is no obstacle: most users have
	 * no use for them.
	 */
	void meet(String shard, ServerConnection connection, byte[] scratch) {
		this.creationsByShard.put(shard, creations(connection));
		Object indexes = connection.ask(Commands.of(SearchCommand._LIST));
		if (indexes instanceof List) {
			this.indexesByShard.put(shard,
					Replies.byteList(indexes).stream().map(Replies::printable).collect(Collectors.toSet()));
		}
		else if (Replies.isError(indexes, "NOPERM") && !Replies.info(connection.call(Protocol.Command.INFO, "modules"))
			.getOrDefault("search_number_of_indexes", "0")
			.equals("0")) {
			this.missingIndexes
				.add("Shard '" + shard + "' has search indexes, which may not be listed. Grant +ft._list.");
		}
		if (!Replies.isRefusal(connection.ask(Commands.of(TimeSeriesCommand.INFO, scratch)))) {
			this.shardsWithSeries.add(shard);
		}
	}

	/**
	 * Looks at keys that would go from one shard, which the connection leads to, to
	 * another.
	 */
	void check(ServerConnection connection, String from, String to, List<byte[]> keys) {
		Set<String> present = this.indexesByShard.getOrDefault(to, Set.of());
		this.indexesByShard.getOrDefault(from, Set.of())
			.stream()
			.filter((index) -> !present.contains(index))
			.forEach((index) -> this.missingIndexes.add("Shard '" + to + "' lacks the search index '" + index
					+ "', so the documents that move there would not be found. Run its FT.CREATE on that shard."));
		if (!this.shardsWithSeries.contains(from)) {
			return;
		}
		@Nullable Object[] types = connection.askEach(Protocol.Command.TYPE, keys);
		List<byte[]> series = IntStream.range(0, types.length)
			.filter((i) -> types[i] instanceof JedisDataException || TimeSeries.TYPE.equals(Replies.text(types[i])))
			.mapToObj(keys::get)
			.toList();
		@Nullable Object[] infos = connection.askEach(TimeSeriesCommand.INFO, series);
		for (int i = 0; i < infos.length; i++) {
			if (infos[i] instanceof List && TimeSeries.hasRules(infos[i])) {
				note(series.get(i));
			}
		}
	}

	/**
	 * Notes what has been created on a shard since it was met, which the look at its keys
	 * may have passed. Only the moment until the fence is left.
	 */
	void leave(String shard, ServerConnection connection) {
		if (creations(connection) != this.creationsByShard.getOrDefault(shard, 0L)) {
			this.changed.add(shard);
		}
	}

	private static long creations(ServerConnection connection) {
		Object reply = connection.ask(Commands.of(Protocol.Command.INFO, "commandstats"));
		return CREATIONS.matcher((reply instanceof byte[]) ? Replies.text(reply) : "")
			.results()
			.mapToLong((calls) -> Long.parseLong(calls.group(1)) - Long.parseLong(calls.group(2)))
			.sum();
	}

	private synchronized void note(byte[] series) {
		if (this.compacted.size() < Auditor.MAX_EXAMPLES) {
			this.compacted.add(Replies.printable(series));
		}
	}

	synchronized List<String> obstacles() {
		List<String> obstacles = new ArrayList<>(this.missingIndexes);
		if (!this.compacted.isEmpty()) {
			obstacles.add("Time series such as " + this.compacted + " would lose their compaction rules. "
					+ "Remove the rules with TS.DELETERULE, and create them again after the reshard.");
		}
		if (!this.changed.isEmpty()) {
			obstacles.add("A search index or a compaction rule was created on " + this.changed
					+ " during the check. Start again.");
		}
		return obstacles;
	}

}
