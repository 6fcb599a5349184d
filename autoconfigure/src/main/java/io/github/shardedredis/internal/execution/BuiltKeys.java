package io.github.shardedredis.internal.execution;

import java.util.List;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;

import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.Layout;
import io.github.shardedredis.internal.routing.LuaScript;
import io.github.shardedredis.internal.routing.Plan;
import io.github.shardedredis.internal.routing.Planner;
import io.github.shardedredis.internal.routing.Route;
import io.github.shardedredis.internal.routing.ScriptGuard;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.shard.ShardSession;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.ring.HashRing;

/**
 * Looks after the keys that a script or a {@code SORT} touches without naming them. It
 * has them moved first during a reshard, and puts a guard on scripts.
 */
final class BuiltKeys {

	private final KnownScripts scripts = new KnownScripts();

	private volatile ScriptGuard guard;

	private final MovingKeys moving;

	private final Rehearsal rehearsal;

	private final ReservedKeys reserved;

	BuiltKeys(MovingKeys moving, Rehearsal rehearsal, ReservedKeys reserved) {
		this.moving = moving;
		this.rehearsal = rehearsal;
		this.reserved = reserved;
		this.guard = new ScriptGuard(null, null, reserved.progress());
	}

	List<byte[]> scriptSources() {
		return this.scripts.sources();
	}

	void observe(CommandArguments command) {
		this.scripts.observe(command);
	}

	@Nullable LuaScript scriptOf(CommandArguments command) {
		return this.scripts.calledBy(command);
	}

	/** Returns what a command that has been planned as one send really needs. */
	Plan adjust(Layout layout, Planner planner, Route route, Plan.Send send) {
		if (tagSources(layout, planner, route, send.command()).isEmpty()) {
			return send;
		}
		return (layout.isResharding() || isBySha(send.command())) ? Plan.Procedure.BUILT_KEYS
				: new Plan.Send(send.shard(), guarded(layout, send.command(), false));
	}

	/** Moves the keys that a command may build, and returns it with its guard. */
	CommandArguments prepare(ActiveLayout active, Planner planner, Route route, CommandArguments command) {
		List<byte[]> sources = tagSources(active.layout(), planner, route, command);
		this.moving.pullTags(active, sources);
		return sources.isEmpty() ? command : guarded(active.layout(), command, false);
	}

	/** Sends a script's text only to a server that lacks it. */
	@SuppressWarnings("ReferenceEquality")
	@Nullable Object run(ActiveLayout active, ShardSession owner, Planner planner, Route route, CommandArguments command) {
		CommandArguments whole = prepare(active, planner, route, command);
		if (whole != command && isBySha(command)) {
			Object reply = owner.ask(guarded(active.layout(), command, true));
			if (!Replies.isError(reply, "NOSCRIPT")) {
				return Replies.orThrow(reply);
			}
		}
		return owner.call(whole);
	}

	/** Returns keys whose hash tags a command may use for keys that it does not name. */
	private List<byte[]> tagSources(Layout layout, Planner planner, Route route, CommandArguments command) {
		if (route.kind() == Route.Kind.SORT && layout.isResharding()) {
			List<byte[]> reach = planner.reach(layout, route, command);
			return reach.subList(planner.keys(layout, route, command).size(), reach.size());
		}
		LuaScript script = (route.kind() == Route.Kind.SCRIPT && guardsScripts(layout)) ? this.scripts.calledBy(command)
				: null;
		return (script != null && script.mayBuildKeys()) ? planner.keys(layout, route, command) : List.of();
	}

	/** Whether a script would get a guard if its text had been seen. */
	boolean lacksScript(Layout layout, String sha) {
		return scriptOf(Commands.of(Protocol.Command.EVALSHA, sha)) == LuaScript.UNSEEN && guardsScripts(layout);
	}

	private boolean guardsScripts(Layout layout) {
		return !layout.hasOneShard() || this.rehearsal.target(layout) != null;
	}

	private CommandArguments guarded(Layout layout, CommandArguments command, boolean bySha) {
		LuaScript script = this.scripts.calledBy(command);
		LuaScript.Guarded guarded = (script != null) ? script.behind(guardFor(layout)) : null;
		return (guarded != null) ? guarded.call(command, bySha) : command;
	}

	private ScriptGuard guardFor(Layout layout) {
		HashRing enforced = layout.hasOneShard() ? null : layout.ring();
		HashRing rehearsed = this.rehearsal.target(layout);
		ScriptGuard known = this.guard;
		if (!known.isFor(enforced, rehearsed)) {
			known = new ScriptGuard(enforced, rehearsed, this.reserved.progress());
			this.guard = known;
		}
		return known;
	}

	private static boolean isBySha(CommandArguments command) {
		return Commands.word(command, 0).startsWith("EVALSHA");
	}

}
