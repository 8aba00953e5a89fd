import type { en } from "./en";

export const ko: typeof en = {
  title: "파일",
  location: "위치",
  find: "파일 이름으로 찾기",
  emptyFolder: "빈 폴더입니다",
  emptyFile: "빈 파일입니다",
  truncated: (listed) => `이 폴더의 항목 중 ${listed.toLocaleString("ko")}개만 표시합니다.`,
  earlierLines: "이전 줄 보기",
  laterLines: "다음 줄 더 보기",
  binary: "바이너리 파일은 표시할 수 없습니다",
  largePicture: "이미지가 너무 커서 표시할 수 없습니다",
  brokenPicture: "이미지를 읽을 수 없습니다",
  special: { title: "일반 파일이 아닙니다", detail: "파이프, 소켓, 장치 파일은 열지 않습니다." },
  showAnyway: "그래도 보기",
  refused: {
    secret_file: {
      title: "비밀 정보가 있을 수 있는 파일입니다",
      detail: "파일에 있는 키와 비밀번호가 이 기기로 전송되어 화면에 표시됩니다.",
    },
    outside_project: {
      title: "프로젝트 밖에 있는 경로입니다",
      detail: "이 경로나 경로 중간의 링크가 컴퓨터의 다른 위치를 가리킵니다.",
    },
    forbidden: {
      title: "Longleash 자체 파일은 표시하지 않습니다",
      detail: "Longleash의 설정과 키가 들어 있습니다.",
    },
    not_found: {
      title: "파일을 찾을 수 없습니다",
      detail: "옮겨졌거나 삭제되었거나 다른 폴더에 있을 수 있습니다.",
    },
  },
};
