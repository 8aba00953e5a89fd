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
    fn prompts_run_in_the_order_in_which_they_are_listed(moves in moves()) {
        let mut game = Game::after(moves);
        game.play(Move::AgentUnheard(AgentMove::AnswersSteer(false)));
        game.hear_agent_out();
        let (listed, holds) = (game.listed(), game.holds);
        prop_assert!(listed.is_sorted_by_key(|(prompt, _)| prompt.not_before));
        game.ran.clear();
        // A new hold is a new order, so the comparison ends there.
        for _ in 0..2 * listed.len() + 2 {
            if game.holds > holds {
                break;
            }
            if game.machine.current_turn().is_none() && !game.oracle.has_agent_ended {
                game.play(Move::Continue);
            }
            game.settle();
            game.play(Move::Agent(AgentMove::AnswersSteer(false)));
            game.play(Move::Agent(AgentMove::EndsTurn("end_turn")));
        }
        let due: Vec<_> = listed.into_iter().filter(|(it, _)| it.not_before.is_none()).map(|(it, _)| it.prompt_id).collect();
        prop_assert_eq!(&game.ran[..], if game.holds > holds { &due[..game.ran.len()] } else { &due[..] });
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
