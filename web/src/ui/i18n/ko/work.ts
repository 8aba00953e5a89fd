import type { work as english } from "../en/work";
import { notification } from "./notification";

export const work: typeof english = {
  resume: {
    reasons: {
      interrupted: { title: "작업 중단됨", detail: "작업을 마치기 전에 에이전트가 종료되었습니다." },
      failed: { title: "작업 실패", detail: "오류가 발생해 에이전트가 멈췄습니다." },
      usage_limit: { title: "사용 한도에 도달해 멈춤", detail: "한도가 언제 초기화되는지는 알 수 없습니다." },
    },
    resetsAt: notification.resetsAt,
    wasReset: notification.wasReset,
    action: notification.resume,
    now: "지금 계속",
    at: notification.continueAt,
    dismiss: "무시",
    prompt: notification.resumePrompt,
  },
  tasks: {
    label: "백그라운드 작업",
    running: (count) => `백그라운드에서 ${count}개 실행 중`,
    kinds: { subagent: "하위 에이전트", command: "명령" },
    stop: "중지",
  },
  quota: {
    names: { five_hour: "5시간 한도", seven_day: "주간 한도" },
    named: (name) => `한도 (${name})`,
    used: (percent) => `${percent}% 사용`,
    reached: "모두 사용",
    resets: (time) => `${time} 초기화`,
  },
  later: {
    title: "예약 전송",
    atReset: "한도가 초기화될 때",
    inHours: (hours) => `${hours}시간 후`,
    morning: "아침에",
    other: "날짜와 시간 직접 선택",
    schedule: "예약",
    notAhead: "지금 이후의 시간을 선택하세요.",
    detail: "그 시간에 컴퓨터가 보냅니다. 절전 중이면 깨어나는 대로 보냅니다.",
    scheduled: (count) => `예약 ${count}개`,
    at: (time) => `${time}에 예약됨`,
    unschedule: "예약 해제",
    reschedule: "시간 변경",
    sendNow: "지금 보내기",
  },
};
