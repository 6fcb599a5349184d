package io.github.shardedredis.internal.execution;

import java.util.List;

import org.springframework.dao.InvalidDataAccessApiUsageException;
import redis.clients.jedis.CommandArguments;

import io.github.shardedredis.internal.cache.WrittenKeys;
import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.routing.Plan;
import io.github.shardedredis.internal.routing.Planner;
import io.github.shardedredis.internal.routing.Route;
import io.github.shardedredis.internal.routing.RouteTable;
import io.github.shardedredis.internal.script.Rehearsal;

/**
 * Learns from the commands that are planned: which a reshard would break, which keys are
 * hot, and how many are refused.
 */
public record CommandObserver(Rehearsal rehearsal, HotKeys hotKeys) {

	Plan plan(ActiveLayout active, Planner planner, Route route, CommandArguments command) {
		try {
			Plan plan = planner.plan(active.layout(), route, command);
			this.hotKeys.sample(route, command);
			this.rehearsal.observe(active.layout(), planner, route, command);
			return plan;
		}
		catch (InvalidDataAccessApiUsageException ex) {
			refused(active, command);
			throw ex;
		}
	}

	void answeredFromMemory(Route route, CommandArguments command) {
		this.hotKeys.sample(route, command);
	}

	/**
	 * Counts a refusal among the errors of the command's first key's shard, or else of
	 * the first shard. Whatever reaches a session is counted there.
	 */
	static void refused(ActiveLayout active, CommandArguments command) {
		Route route = RouteTable.find(command);
		List<byte[]> keys = (route != null && route.kind() != Route.Kind.REFUSED) ? WrittenKeys.named(route, command)
				: List.of();
		String shard = keys.isEmpty() ? active.layout().live().get(0) : active.layout().owner(keys.get(0));
		if (active.refusal() == null && !active.layout().isLost(shard)) {
			active.session(shard).client().meters().refused();
		}
	}

}
