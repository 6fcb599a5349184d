package io.github.shardedredis.topology;

import org.springframework.dao.NonTransientDataAccessException;

/**
 * The configuration and what the servers hold do not fit together, so serving could hide
 * or lose data.
 */
public class LayoutException extends NonTransientDataAccessException {

	private final String problem;

	private final String cure;

	/**
	 * Creates an exception.
	 * @param problem what differs, in whole sentences
	 * @param cure what to do about it, in whole sentences
	 */
	public LayoutException(String problem, String cure) {
		super(problem + " " + cure);
		this.problem = problem;
		this.cure = cure;
	}

	/**
	 * Returns what differs.
	 * @return the problem
	 */
	public String getProblem() {
		return this.problem;
	}

	/**
	 * Returns what to do about it.
	 * @return the cure
	 */
	public String getCure() {
		return this.cure;
	}

}
