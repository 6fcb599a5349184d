package io.github.shardedredis.internal.execution;

import java.util.Arrays;
import java.util.List;
import java.util.function.Function;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;

import io.github.shardedredis.internal.crossshard.CrossShardStore;
import io.github.shardedredis.internal.crossshard.Transfers;
import io.github.shardedredis.internal.dispatch.Targets;
import io.github.shardedredis.internal.keyspace.KeyCursors;
import io.github.shardedredis.internal.keyspace.Keyspace;
import io.github.shardedredis.internal.keyspace.KeyspaceScan;
import io.github.shardedredis.internal.keyspace.ServerReplies;
import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.KeyspaceEvents;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.migration.Intent;
import io.github.shardedredis.internal.migration.MovingKeys;
import io.github.shardedredis.internal.routing.Plan;
import io.github.shardedredis.internal.routing.Planner;
import io.github.shardedredis.internal.routing.Route;
import io.github.shardedredis.internal.routing.RouteTable;
import io.github.shardedredis.internal.script.UndeclaredKeys;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.threads.Workers;
import io.github.shardedredis.internal.transport.Replies;

/**
 * Carries out each {@link Plan.Procedure}.
 */
public record Procedures(LayoutTracker tracker, MovingKeys moving, ReservedKeys keys, Workers workers,
		UndeclaredKeys undeclared, Transfers transfers, ReplicationWait replication) {

	@Nullable Object await(CommandArguments command, Planner planner, @Nullable WrittenShards written) {
		return this.replication.run(command, planner.shard(), written);
	}

	KeyspaceScan newScan(Planner planner, List<Object> options) {
		return new KeyspaceScan(this.tracker, this.keys, planner.shard(), options);
	}

	@Nullable Object run(Plan.Procedure procedure, Planner planner, Route route, CommandArguments command) {
		Function<ActiveLayout, ShardSession> owner = (active) -> this.moving.readyOwner(active,
				planner.keysOnOneShard(active.layout(), route, command), Intent.of(command));
		return switch (procedure) {
			case ANY_SHARD -> this.tracker.run((active) -> new Targets(active, planner.shard()).any().call(command));
			case EVERY_SHARD ->
				this.tracker.run((active) -> onEveryShard(new Targets(active, planner.shard()), command));
			case KEY_CURSOR ->
				this.tracker.run((active) -> KeyCursors.page(active, owner.apply(active).name(), command, 2));
			case BLOCKING -> new BlockingCommand(this.tracker, owner, route, command).run();
			case RENAME -> this.transfers.rename(command).run();
			case COPY -> this.transfers.copy(command);
			case COUNT_DISTINCT -> this.transfers.countDistinct(command);
			case STORE -> this.tracker.run((active) -> {
				this.moving.pull(active, planner.keys(active.layout(), route, command), Intent.of(command));
				CommandArguments ready = this.undeclared.prepare(active, planner, route, command);
				return new CrossShardStore(active, this.keys, route, ready).run(this.tracker::current);
			});
			case WAIT -> await(command, planner, null);
			case BUILT_KEYS ->
				this.tracker.run((active) -> this.undeclared.run(active, owner.apply(active), planner, route, command));
			case FENCED_PUBLISH -> this.tracker.run((active) -> {
				ShardSession session = active.owner(command.get(1).getRaw());
				if (planner.plan(active.layout(), route, command) == procedure) {
					throw MovingKeys.awaitFence(active, session);
				}
				return session.call(command);
			});
		};
	}

	private @Nullable Object onEveryShard(Targets targets, CommandArguments command) {
		if (targets.shard() == null && KeyspaceEvents.handles(command)) {
			return this.tracker.keyspaceEvents().run(targets.sessions(), command);
		}
		this.undeclared.observe(targets, command);
		Keyspace keyspace = new Keyspace(targets, this.keys);
		ServerReplies servers = new ServerReplies(targets, command);
		return switch (RouteTable.name(command)) {
			case "KEYS" -> keyspace.keys(command);
			case "DBSIZE" -> Arrays.stream(keyspace.sizes()).sum();
			case "RANDOMKEY" -> keyspace.randomKey(command);
			case "FLUSHALL", "FLUSHDB" -> keyspace.flush(command);
			case "SCAN" -> KeyCursors.scanOneShard(targets, command);
			// These do no harm if a change of layout makes them run twice.
			case "PING", "SCRIPT LOAD" -> targets.send(command).get(0);
			case "INFO" -> servers.info(targets.send(command));
			case "CONFIG GET" -> servers.config();
			case "LASTSAVE" -> targets.send(command).stream().mapToLong(Replies::number).min().orElseThrow();
			case "CLIENT LIST" -> servers.joined();
			case "SCRIPT EXISTS" -> servers.scriptsEverywhere();
			case "SCRIPT KILL", "FUNCTION KILL" -> servers.killed(this.workers);
			default -> targets.change(command);
		};
	}

}
