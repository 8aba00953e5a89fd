//! Any order of requests, reports and outages keeps the contract.
//!
//! `moves` are what can happen, and `game` plays them on a machine. `agent` stands in for the run, and `oracle` states the
//! rules of turns and the queue again, independently of the machine.

mod agent;
mod desk;
mod game;
mod moves;
mod oracle;

use game::Game;
use moves::{AgentMove, Move, moves};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), cases: 2000, ..Default::default() })]

    #[test]
    fn with_a_willing_agent_every_prompt_and_approval_gets_its_end(moves in moves()) {
        let mut game = Game::after(moves);
        for _ in 0..game.oracle.accepted + 3 {
            game.settle();
            game.make_all_due();
            game.play(Move::Continue);
            game.settle();
            game.play(Move::Agent(AgentMove::AnswersSteer(true)));
            game.play(Move::Agent(AgentMove::EndsTurn("end_turn")));
        }
        game.settle();
        prop_assert!(game.oracle.is_done());
        game.play(Move::Cancel);
        prop_assert!(game.agent.is_none_or(|agent| agent.asking.is_empty()));
    }

    #[test]
    fn a_shutdown_leaves_nothing_open_and_loses_no_prompt(moves in moves()) {
        let mut game = Game::after(moves);
        game.shut_down();
        game.settle();

        prop_assert!(game.agent.is_none() && game.machine.is_asleep() && !game.oracle.has_open_turn());
        prop_assert_eq!(game.resolved.len(), game.approvals.len());
        prop_assert_eq!(game.oracle.finished.len() + game.oracle.waiting.len(), game.oracle.accepted);
        prop_assert!(game.oracle.waiting.iter().all(|(prompt, is_held)| *is_held != prompt.not_before.is_some()));
    }
}
